// How the platform's memory is shared out. A bank has a buffer of whole bursts for each stream, inputs first.
// Any streamed weights lie before the banks, and stay there.
#ifndef XF_BANKS_H
#define XF_BANKS_H

#include "details.h"

// The frames of a batch that one run of the shell takes.
typedef struct {
  size_t bank;
  size_t first;
  size_t frames;
  bool is_load;  // the run loads the weights, and has no frames
} xf_chunk;

// One stream's part in that run.
typedef struct {
  size_t offset;  // of its buffer in the memory
  size_t beats;
  size_t bursts;
} xf_transfer;

// The streams of the frames: the core's inputs, and then its outputs.
size_t xf_stream_count(const xf_model *model);
const xf_port *xf_stream_port(const xf_model *model, size_t stream);

// The size of a bank for so many frames.
uint64_t xf_bank_bytes(const xf_model *model, size_t frames);

// The most frames, up to `wanted`, whose bank fits in so many bytes.
size_t xf_frames_that_fit(const xf_model *model, size_t bytes, size_t wanted);

xf_transfer xf_transfer_of(const xf_accelerator *accelerator, const xf_chunk *chunk, size_t stream);

// A load has the weights where the banks begin, and then a burst for their receipt.
#define XF_LOADER_WORD_BYTES 4u
xf_transfer xf_weights_transfer(const xf_model *model);
xf_transfer xf_receipt_transfer(const xf_model *model);

// The beats of one of the chunk's frames, which is given by its number in the batch.
unsigned char *xf_beats_of(const xf_accelerator *accelerator, const xf_chunk *chunk, size_t stream, size_t frame);

#endif

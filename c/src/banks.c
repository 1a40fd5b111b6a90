#include "banks.h"

size_t xf_stream_count(const xf_model *model) { return model->core_inputs.count + model->core_outputs.count; }

const xf_port *xf_stream_port(const xf_model *model, size_t stream) {
  const size_t inputs = model->core_inputs.count;
  return stream < inputs ? &model->core_inputs.at[stream] : &model->core_outputs.at[stream - inputs];
}

static size_t frame_bytes(const xf_model *model, size_t stream) {
  const xf_stream *layout = &model->details->streams[stream];
  return layout->beats * layout->slot_bytes;
}

// In 64 bits, since more frames may be asked for than a 32-bit processor can address.
static uint64_t buffer_bytes(const xf_model *model, size_t stream, size_t frames) {
  const uint64_t spare = model->details->burst_bytes - 1;  // a burst is a power of two of bytes
  return ((uint64_t)frames * frame_bytes(model, stream) + spare) & ~spare;
}

static uint64_t bytes_before(const xf_model *model, size_t stream, size_t frames) {
  uint64_t bytes = 0;
  for (size_t earlier = 0; earlier < stream; earlier++) bytes += buffer_bytes(model, earlier, frames);
  return bytes;
}

uint64_t xf_bank_bytes(const xf_model *model, size_t frames) {
  return bytes_before(model, xf_stream_count(model), frames);
}

size_t xf_frames_that_fit(const xf_model *model, size_t bytes, size_t wanted) {
  size_t fits = 0;
  size_t too_many = wanted + 1;
  while (too_many - fits > 1) {
    const size_t middle = fits + (too_many - fits) / 2;
    if (xf_bank_bytes(model, middle) <= bytes) {
      fits = middle;
    } else {
      too_many = middle;
    }
  }
  return fits;
}

static size_t buffer_offset(const xf_accelerator *accelerator, size_t bank, size_t stream) {
  const xf_model *model = accelerator->model;
  const size_t capacity = accelerator->chunk_frames;
  const size_t first_bank = model->details->streamed_bytes;
  return first_bank + (size_t)(bank * xf_bank_bytes(model, capacity) + bytes_before(model, stream, capacity));
}

xf_transfer xf_transfer_of(const xf_accelerator *accelerator, const xf_chunk *chunk, size_t stream) {
  const xf_model *model = accelerator->model;
  return (xf_transfer){
      .offset = buffer_offset(accelerator, chunk->bank, stream),
      .beats = chunk->frames * model->details->streams[stream].beats,
      .bursts = (size_t)buffer_bytes(model, stream, chunk->frames) / model->details->burst_bytes,
  };
}

xf_transfer xf_weights_transfer(const xf_model *model) {
  const struct xf_details *details = model->details;
  return (xf_transfer){
      .offset = details->streamed_bytes,
      .beats = details->weights_bytes / XF_LOADER_WORD_BYTES,
      .bursts = (details->weights_bytes + details->burst_bytes - 1) / details->burst_bytes,
  };
}

xf_transfer xf_receipt_transfer(const xf_model *model) {
  const xf_transfer weights = xf_weights_transfer(model);
  const size_t offset = weights.offset + weights.bursts * model->details->burst_bytes;
  return (xf_transfer){.offset = offset, .beats = 1, .bursts = 1};
}

unsigned char *xf_beats_of(const xf_accelerator *accelerator, const xf_chunk *chunk, size_t stream, size_t frame) {
  unsigned char *memory = accelerator->platform.memory;
  const size_t within_buffer = (frame - chunk->first) * frame_bytes(accelerator->model, stream);
  return memory + buffer_offset(accelerator, chunk->bank, stream) + within_buffer;
}

#include "batch.h"

#include "message.h"
#include "numbers.h"
#include "packing.h"
#include "shell.h"
#include "weights.h"

xf_status xf_begin(xf_accelerator *accelerator) {
  accelerator->message[0] = '\0';
  accelerator->counters = (xf_counters){0, 0, 0};
  if (!accelerator->model) {
    return XF_FAIL(accelerator->message, XF_BAD_SETTING, "The accelerator is not open: xf_open must succeed first.");
  }
  return XF_OK;
}

void xf_send(const xf_accelerator *accelerator, const xf_chunk *chunk, size_t frame, size_t port, xf_type type,
             const unsigned char *integers) {
  const xf_model *model = accelerator->model;
  unsigned char *beats = xf_beats_of(accelerator, chunk, port, frame);
  xf_pack(&model->details->streams[port], beats, type, integers, model->core_inputs.at[port].elements);
}

void xf_receive(const xf_accelerator *accelerator, const xf_chunk *chunk, size_t frame, size_t port, xf_type type,
                unsigned char *integers) {
  const xf_model *model = accelerator->model;
  const size_t stream = model->core_inputs.count + port;
  const unsigned char *beats = xf_beats_of(accelerator, chunk, stream, frame);
  xf_unpack(&model->details->streams[stream], beats, type, integers, model->core_outputs.at[port].elements);
}

// Flushes the buffer of an input, or invalidates that of an output.
static xf_status maintain_cache(xf_accelerator *accelerator, const xf_chunk *chunk, size_t stream) {
  const xf_platform *platform = &accelerator->platform;
  const xf_transfer transfer = xf_transfer_of(accelerator, chunk, stream);
  const size_t bytes = transfer.bursts * accelerator->model->details->burst_bytes;
  const bool is_input = stream < accelerator->model->core_inputs.count;
  if ((is_input ? platform->flush : platform->invalidate)(platform->context, transfer.offset, bytes)) return XF_OK;
  return XF_FAIL(accelerator->message, XF_PLATFORM_FAILED, "The platform could not %s the cache.",
                 is_input ? "flush" : "invalidate");
}

static xf_status fill(xf_accelerator *accelerator, const xf_batch *batch, const xf_chunk *chunk) {
  for (size_t frame = chunk->first; frame < chunk->first + chunk->frames; frame++) {
    XF_TRY(batch->send(accelerator, batch->job, chunk, frame));
  }
  for (size_t stream = 0; stream < accelerator->model->core_inputs.count; stream++) {
    XF_TRY(maintain_cache(accelerator, chunk, stream));
  }
  return XF_OK;
}

static xf_status collect(xf_accelerator *accelerator, const xf_batch *batch, const xf_chunk *chunk) {
  const xf_model *model = accelerator->model;
  for (size_t stream = model->core_inputs.count; stream < xf_stream_count(model); stream++) {
    XF_TRY(maintain_cache(accelerator, chunk, stream));
  }
  for (size_t frame = chunk->first; frame < chunk->first + chunk->frames; frame++) {
    XF_TRY(batch->receive(accelerator, batch->job, chunk, frame));
  }
  return XF_OK;
}

// After the last chunk comes one with no frames.
static xf_chunk chunk_after(const xf_accelerator *accelerator, const xf_batch *batch, const xf_chunk *chunk) {
  const size_t first = chunk->first + chunk->frames;
  return (xf_chunk){
      .bank = (chunk->bank + 1) % accelerator->banks,
      .first = first,
      .frames = xf_least(accelerator->chunk_frames, batch->frames - first),
  };
}

// While chunk 1 runs in one bank, chunk 0 is collected from the other, and chunk 2 is filled in there.
static xf_status run_overlapped(xf_accelerator *accelerator, const xf_batch *batch, xf_chunk running) {
  XF_TRY(fill(accelerator, batch, &running));
  xf_start(accelerator, &running);
  while (running.frames) {
    const xf_chunk next = chunk_after(accelerator, batch, &running);
    if (next.frames) XF_TRY(fill(accelerator, batch, &next));
    XF_TRY(xf_wait(accelerator, &running));
    if (next.frames) xf_start(accelerator, &next);
    XF_TRY(collect(accelerator, batch, &running));
    running = next;
  }
  return XF_OK;
}

static xf_status run_in_turn(xf_accelerator *accelerator, const xf_batch *batch, xf_chunk chunk) {
  for (; chunk.frames; chunk = chunk_after(accelerator, batch, &chunk)) {
    XF_TRY(fill(accelerator, batch, &chunk));
    xf_start(accelerator, &chunk);
    XF_TRY(xf_wait(accelerator, &chunk));
    XF_TRY(collect(accelerator, batch, &chunk));
  }
  return XF_OK;
}

static xf_status load_and_run(xf_accelerator *accelerator, const xf_batch *batch) {
  XF_TRY(xf_load_weights(accelerator));
  if (!batch->frames) return XF_OK;
  const xf_chunk first = {.frames = xf_least(accelerator->chunk_frames, batch->frames)};
  return (accelerator->banks > 1 ? run_overlapped : run_in_turn)(accelerator, batch, first);
}

xf_status xf_run_batch(xf_accelerator *accelerator, const xf_batch *batch) {
  XF_TRY(xf_identify(accelerator));
  if (!xf_stop(accelerator)) {
    return XF_FAIL(accelerator->message, XF_TIMEOUT,
                   "Memory has still not answered an earlier run's requests. Restart the board.");
  }

  const xf_status status = load_and_run(accelerator, batch);
  if (accelerator->loaded && (status == XF_TIMEOUT || status == XF_RUN_FAILED)) {
    accelerator->loaded = false;
    xf_say(accelerator->message,
           " A core also stalls if its bitstream was loaded anew, so the next call loads the weights again.");
  }
  if (status != XF_OK && !xf_stop(accelerator)) {
    xf_say(accelerator->message, " The shell may yet write to its memory, so put that to no other use.");
  }
  return status;
}

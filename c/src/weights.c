#include "weights.h"

#include <string.h>

#include "message.h"
#include "numbers.h"
#include "shell.h"

static bool are_this_models(const struct xf_details *details, const unsigned char *weights, size_t bytes) {
  if (bytes != details->weights_bytes) return false;
  const size_t tables = bytes - XF_LOADER_WORD_BYTES;
  uint32_t receipt = 0;
  for (size_t byte = bytes; byte > tables; byte--) receipt = receipt << 8 | weights[byte - 1];
  return receipt == details->weights_receipt && xf_checksum_of(weights, tables) == details->weights_checksum;
}

xf_status xf_check_weights(xf_accelerator *accelerator) {
  const struct xf_details *details = accelerator->model->details;
  if (!details->weights_bytes) return XF_OK;
  if (!accelerator->weights) {
    return XF_FAIL(accelerator->message, XF_BAD_SETTING,
                   "This build's weights must be loaded: give the content of weights.bin in xf_open's options.");
  }
  if (!are_this_models(details, accelerator->weights, accelerator->weights_bytes)) {
    return XF_FAIL(accelerator->message, XF_BAD_SETTING,
                   "The weights are damaged, or from another build than this program. Copy the build's whole "
                   "deploy/c folder again, and compile again.");
  }
  const size_t needed = xf_receipt_transfer(accelerator->model).offset + details->burst_bytes;
  if (accelerator->platform.memory_bytes < needed) {
    return XF_FAIL(accelerator->message, XF_BAD_SETTING, "The memory has %zu bytes, and loading the weights needs %zu.",
                   accelerator->platform.memory_bytes, needed);
  }
  return XF_OK;
}

xf_status xf_check_streamed(xf_accelerator *accelerator, const xf_options *options) {
  const struct xf_details *details = accelerator->model->details;
  if (!details->streamed_bytes) return XF_OK;
  if (!options->streamed) {
    return XF_FAIL(accelerator->message, XF_BAD_SETTING,
                   "This build's weights are streamed: give the content of streamed.bin in xf_open's options.");
  }
  if (options->streamed_bytes != details->streamed_bytes ||
      xf_checksum_of(options->streamed, options->streamed_bytes) != details->streamed_checksum) {
    return XF_FAIL(accelerator->message, XF_BAD_SETTING,
                   "The streamed weights are damaged, or from another build than this program. Copy the build's whole "
                   "deploy/c folder again, and compile again.");
  }
  const size_t frame = (size_t)xf_bank_bytes(accelerator->model, 1);
  if (accelerator->platform.memory_bytes < details->streamed_bytes + frame) {
    return XF_FAIL(accelerator->message, XF_BAD_SETTING,
                   "The memory has %zu bytes. The streamed weights need %zu, and one frame %zu more.",
                   accelerator->platform.memory_bytes, details->streamed_bytes, frame);
  }
  return XF_OK;
}

// The core has summed the words that passed its tables, and the weights end with their sum.
static xf_status check_receipt(xf_accelerator *accelerator, size_t offset) {
  const xf_platform *platform = &accelerator->platform;
  if (!platform->invalidate(platform->context, offset, accelerator->model->details->burst_bytes)) {
    return XF_FAIL(accelerator->message, XF_PLATFORM_FAILED, "The platform could not invalidate the cache.");
  }
  const unsigned char *memory = platform->memory;
  const unsigned char *sum = accelerator->weights + accelerator->weights_bytes - XF_LOADER_WORD_BYTES;
  if (memcmp(memory + offset, sum, XF_LOADER_WORD_BYTES) != 0) {
    return XF_FAIL(accelerator->message, XF_RUN_FAILED,
                   "The weights were damaged on their way into the FPGA. The next call loads them again. If that "
                   "fails too, check that the design met its timing.");
  }
  return XF_OK;
}

// Another accelerator that was opened on the same memory has put its own model's there.
static xf_status check_streamed_in_memory(xf_accelerator *accelerator) {
  const struct xf_details *details = accelerator->model->details;
  const xf_platform *platform = &accelerator->platform;
  if (!platform->invalidate(platform->context, 0, details->streamed_bytes)) {
    return XF_FAIL(accelerator->message, XF_PLATFORM_FAILED, "The platform could not invalidate the cache.");
  }
  if (xf_checksum_of(platform->memory, details->streamed_bytes) != details->streamed_checksum) {
    return XF_FAIL(accelerator->message, XF_BAD_SETTING,
                   "The streamed weights in the platform's memory were overwritten, as by another model's. Call "
                   "xf_open again, or give each accelerator its own memory.");
  }
  return XF_OK;
}

xf_status xf_load_weights(xf_accelerator *accelerator) {
  const struct xf_details *details = accelerator->model->details;
  const uint32_t mark = (details->weights_receipt ^ details->streamed_checksum) | 1;  // never 0
  // Another accelerator, or program, may have loaded its own model's weights.
  if (details->writable && xf_loaded_mark(accelerator) != mark) accelerator->loaded = false;
  if (!details->weights_bytes || accelerator->loaded) return XF_OK;
  if (details->writable && details->streamed_bytes) XF_TRY(check_streamed_in_memory(accelerator));
  if (details->writable) xf_set_loaded_mark(accelerator, 0);

  const xf_platform *platform = &accelerator->platform;
  const size_t receipt = xf_receipt_transfer(accelerator->model).offset;
  const size_t first = xf_weights_transfer(accelerator->model).offset;
  memcpy((unsigned char *)platform->memory + first, accelerator->weights, accelerator->weights_bytes);
  if (!platform->flush(platform->context, first, receipt - first + details->burst_bytes)) {
    return XF_FAIL(accelerator->message, XF_PLATFORM_FAILED, "The platform could not flush the cache.");
  }

  const xf_chunk load = {.is_load = true};
  const xf_counters of_frames = accelerator->counters;
  xf_start(accelerator, &load);
  XF_TRY(xf_wait(accelerator, &load));
  accelerator->counters = of_frames;
  XF_TRY(check_receipt(accelerator, receipt));
  if (details->writable) xf_set_loaded_mark(accelerator, mark);
  accelerator->loaded = true;
  return XF_OK;
}

// Opening an accelerator: its options, its memory, and the check of the bitstream.
#include <string.h>

#include "batch.h"
#include "message.h"
#include "numbers.h"
#include "shell.h"
#include "weights.h"

#define MEMORY_END (UINT64_C(1) << 31)  // the memory port reaches the low 2 GiB
#define TIMEOUT_US 1000000u             // and on top of that:
#define TIMEOUT_PAUSES 4                // so many times the longest pause of a working core
#define CLOCK_TOLERANCE 1.001           // covers the rounding of a clock's figure

static xf_status check_platform(xf_accelerator *accelerator) {
  const xf_platform *platform = &accelerator->platform;
  const bool has_registers = platform->read_register && platform->write_register;
  const bool has_memory = platform->memory && platform->flush && platform->invalidate;
  if (!has_registers || !has_memory || !platform->microseconds) {
    return XF_FAIL(accelerator->message, XF_BAD_SETTING,
                   "The platform is not whole: of its pointers, only `context` and `sleep` may be NULL.");
  }
  const uint64_t address = platform->memory_address;
  const size_t alignment = accelerator->model->details->burst_bytes;
  if (address >= MEMORY_END || platform->memory_bytes > MEMORY_END - address) {
    return XF_FAIL(accelerator->message, XF_BAD_SETTING, "The shell reaches only memory that ends below 2 GiB.");
  }
  if ((size_t)address % alignment) {
    return XF_FAIL(accelerator->message, XF_BAD_SETTING,
                   "The memory is at 0x%zx, but the shell needs a multiple of %zu.", (size_t)address, alignment);
  }
  return XF_OK;
}

static xf_status choose_timeout(xf_accelerator *accelerator, const xf_options *options) {
  const xf_model *model = accelerator->model;
  const double clock_mhz = options->clock_mhz == 0 ? model->clock_mhz : options->clock_mhz;
  if (!(clock_mhz >= 1 && clock_mhz <= model->clock_mhz * CLOCK_TOLERANCE)) {  // NaN too
    return XF_FAIL(accelerator->message, XF_BAD_SETTING,
                   "clock_mhz must be from 1 to XF_CLOCK_MHZ, which the design was timed for.");
  }
  if (options->timeout_ms) {
    accelerator->timeout_us = UINT64_C(1000) * options->timeout_ms;
  } else {
    const double pause_us = (double)model->details->longest_pause / clock_mhz;
    accelerator->timeout_us = TIMEOUT_US + (uint64_t)(TIMEOUT_PAUSES * pause_us);
  }
  return XF_OK;
}

// Two banks if each can hold a frame, so that the processor and the FPGA can work at once.
static xf_status share_memory(xf_accelerator *accelerator, const xf_options *options) {
  const xf_model *model = accelerator->model;
  const size_t bytes = accelerator->platform.memory_bytes - model->details->streamed_bytes;
  const size_t least = (size_t)xf_bank_bytes(model, 1);
  if (bytes < least) {
    return XF_FAIL(accelerator->message, XF_BAD_SETTING, "The memory has %zu bytes, and one frame needs %zu.", bytes,
                   least);
  }
  const size_t asked = options->chunk_frames ? options->chunk_frames : model->details->chunk_frames;
  const size_t wanted = xf_least(asked, model->details->most_frames);
  accelerator->banks = bytes / 2 >= least ? 2 : 1;
  accelerator->chunk_frames = xf_frames_that_fit(model, bytes / accelerator->banks, wanted);
  return XF_OK;
}

static xf_status set_up(xf_accelerator *accelerator, const xf_options *options) {
  XF_TRY(check_platform(accelerator));
  XF_TRY(choose_timeout(accelerator, options));
  accelerator->weights = options->weights;
  accelerator->weights_bytes = options->weights_bytes;
  XF_TRY(xf_check_weights(accelerator));
  XF_TRY(xf_check_streamed(accelerator, options));
  XF_TRY(share_memory(accelerator, options));
  XF_TRY(xf_identify(accelerator));

  const size_t streamed_bytes = accelerator->model->details->streamed_bytes;
  if (streamed_bytes) memcpy(accelerator->platform.memory, options->streamed, streamed_bytes);

  // A dirty line that is evicted later would overwrite what the shell has written.
  const size_t used = accelerator->banks * (size_t)xf_bank_bytes(accelerator->model, accelerator->chunk_frames);
  if (!accelerator->platform.flush(accelerator->platform.context, 0, streamed_bytes + used)) {
    return XF_FAIL(accelerator->message, XF_PLATFORM_FAILED, "The platform could not flush the cache.");
  }

  // Any batch loads the weights first.
  const xf_batch no_frames = {.frames = 0};
  return accelerator->model->details->weights_bytes ? xf_run_batch(accelerator, &no_frames) : XF_OK;
}

xf_status xf_open(xf_accelerator *accelerator, const xf_model *model, const xf_platform *platform,
                  const xf_options *options) {
  static const xf_options defaults = {0, 0, 0, NULL, 0, NULL, 0};
  const xf_platform own_copy = *platform;  // it may be this accelerator's, if that is opened again
  memset(accelerator, 0, sizeof *accelerator);
  accelerator->model = model;
  accelerator->platform = own_copy;

  const xf_status status = set_up(accelerator, options ? options : &defaults);
  if (status != XF_OK) accelerator->model = NULL;
  return status;
}

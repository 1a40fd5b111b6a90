#include "shell.h"

#include "message.h"

// The offsets of the registers.
enum { MAGIC = 0x00, IDENTIFIER = 0x04, CONTROL = 0x08, CYCLES = 0x0C, INPUT_WAITS = 0x10, OUTPUT_WAITS = 0x14 };
enum { STREAMED_LOW = 0x18, STREAMED_HIGH = 0x1C };  // the address of any streamed weights
enum { LOADED = 0x20 };                               // only in a writable build

// From STREAMS on, each stream has STREAM_BYTES, with these offsets.
enum { STREAMS = 0x100, STREAM_BYTES = 0x10 };
enum { ADDRESS_LOW = 0x0, ADDRESS_HIGH = 0x4, BEATS = 0x8, BURSTS = 0xC };

// What is written to CONTROL, and the bits that are read from it.
enum { START = 1, ABORT = 2 };
enum { BUSY = 1, DONE = 2, READ_ERROR = 4, WRITE_ERROR = 8, UNANSWERED = 16 };

#define MAGIC_VALUE 0x584E4631u  // "XNF1"

#define SPIN_US 2000u           // a short run is over before a sleep would be
#define SLEEPS_IN_A_WAIT 50u    // so sleeping lengthens a run by a fiftieth at most
#define LONGEST_SLEEP_US 10000u
#define STOP_US 200000u

static uint32_t read_register(const xf_accelerator *accelerator, uint32_t offset) {
  return accelerator->platform.read_register(accelerator->platform.context, offset);
}

static void write_register(const xf_accelerator *accelerator, uint32_t offset, uint32_t value) {
  accelerator->platform.write_register(accelerator->platform.context, offset, value);
}

static uint64_t microseconds(const xf_accelerator *accelerator) {
  return accelerator->platform.microseconds(accelerator->platform.context);
}

static uint32_t stream_register(size_t stream, uint32_t offset) {
  return STREAMS + STREAM_BYTES * (uint32_t)stream + offset;
}

// The shell has the streams of the frames and, last among its inputs and last among its outputs, those of any loader.
static size_t shell_streams(const xf_model *model) {
  return xf_stream_count(model) + (model->details->weights_bytes ? 2u : 0u);
}

typedef struct {
  const char *name;
  xf_transfer transfer;
} stream_part;

// What one of the shell's streams does in a run.
static stream_part part_of(const xf_accelerator *accelerator, const xf_chunk *chunk, size_t stream) {
  const xf_model *model = accelerator->model;
  const xf_transfer idle = {0, 0, 0};
  if (model->details->weights_bytes && stream >= model->core_inputs.count) {
    if (stream == model->core_inputs.count) {
      return (stream_part){"w_axis", chunk->is_load ? xf_weights_transfer(model) : idle};
    }
    if (stream == shell_streams(model) - 1) {
      return (stream_part){"r_axis", chunk->is_load ? xf_receipt_transfer(model) : idle};
    }
    stream--;
  }
  return (stream_part){xf_stream_port(model, stream)->name, xf_transfer_of(accelerator, chunk, stream)};
}

xf_status xf_identify(xf_accelerator *accelerator) {
  const size_t magic = read_register(accelerator, MAGIC);
  if (magic != MAGIC_VALUE) {
    return XF_FAIL(accelerator->message, XF_WRONG_DESIGN,
                   "The FPGA does not hold an xnorflow accelerator: its first register reads 0x%zx, not 0x%zx. "
                   "Load this build's bitstream.",
                   magic, (size_t)MAGIC_VALUE);
  }
  const size_t found = read_register(accelerator, IDENTIFIER);
  const size_t wanted = accelerator->model->details->identifier;
  if (found != wanted) {
    return XF_FAIL(accelerator->message, XF_WRONG_DESIGN,
                   "The bitstream does not match this program: the FPGA's identifier is 0x%zx, and the program's "
                   "0x%zx. Both must come from one build.",
                   found, wanted);
  }
  return XF_OK;
}

uint32_t xf_loaded_mark(const xf_accelerator *accelerator) { return read_register(accelerator, LOADED); }

void xf_set_loaded_mark(const xf_accelerator *accelerator, uint32_t mark) { write_register(accelerator, LOADED, mark); }

void xf_start(const xf_accelerator *accelerator, const xf_chunk *chunk) {
  if (accelerator->model->details->streamed_bytes) {
    write_register(accelerator, STREAMED_LOW, (uint32_t)accelerator->platform.memory_address);
    write_register(accelerator, STREAMED_HIGH, (uint32_t)(accelerator->platform.memory_address >> 32));
  }
  for (size_t stream = 0; stream < shell_streams(accelerator->model); stream++) {
    const xf_transfer transfer = part_of(accelerator, chunk, stream).transfer;
    const uint64_t address = accelerator->platform.memory_address + transfer.offset;
    write_register(accelerator, stream_register(stream, ADDRESS_LOW), (uint32_t)address);
    write_register(accelerator, stream_register(stream, ADDRESS_HIGH), (uint32_t)(address >> 32));
    write_register(accelerator, stream_register(stream, BEATS), (uint32_t)transfer.beats);
    write_register(accelerator, stream_register(stream, BURSTS), (uint32_t)transfer.bursts);
  }
  write_register(accelerator, CONTROL, START);
}

bool xf_stop(const xf_accelerator *accelerator) {
  const uint64_t began = microseconds(accelerator);
  bool late = false;
  while (read_register(accelerator, CONTROL) & BUSY) {
    if (late) return false;
    // The shell is asked once more after the deadline, in case it was this process that stood still.
    late = microseconds(accelerator) - began > STOP_US;
    write_register(accelerator, CONTROL, ABORT);
  }
  return true;
}

// Of all streams together. Each count only falls, so the sum changes whenever a beat moves.
static uint64_t beats_left(const xf_accelerator *accelerator) {
  uint64_t left = 0;
  for (size_t stream = 0; stream < shell_streams(accelerator->model); stream++) {
    left += read_register(accelerator, stream_register(stream, BEATS));
  }
  return left;
}

static const char *cause_of(uint32_t status) {
  if (status & READ_ERROR) return "Memory answered a read with a bus error: the memory port cannot reach a buffer.";
  if (status & WRITE_ERROR) return "Memory answered a write with a bus error: the memory port cannot reach a buffer.";
  if (status & UNANSWERED) return "Memory is not answering the shell's requests.";
  if (status & BUSY) {
    return "Memory has answered every request, so the core has stalled: check that the design met its timing.";
  }
  return "The shell was stopped or reset: another program may be using the FPGA.";
}

static void diagnose(xf_accelerator *accelerator, const xf_chunk *chunk, uint32_t status) {
  xf_say(accelerator->message, " %s In %zu cycles", cause_of(status), (size_t)read_register(accelerator, CYCLES));
  for (size_t stream = 0; stream < shell_streams(accelerator->model); stream++) {
    const stream_part part = part_of(accelerator, chunk, stream);
    const size_t beats = part.transfer.beats;
    if (!beats) continue;
    const size_t left = read_register(accelerator, stream_register(stream, BEATS));
    xf_say(accelerator->message, ", %s moved %zu of %zu beats", part.name, beats - left, beats);
  }
  xf_say(accelerator->message, ".");
}

static void pause_after(const xf_accelerator *accelerator, uint64_t waited) {
  if (!accelerator->platform.sleep) return;
  const uint64_t share = waited / SLEEPS_IN_A_WAIT;
  const uint32_t length = share < LONGEST_SLEEP_US ? (uint32_t)share : LONGEST_SLEEP_US;
  accelerator->platform.sleep(accelerator->platform.context, length);
}

// Gives the last status, which is still BUSY if no beat has moved for the whole timeout.
static uint32_t watch(const xf_accelerator *accelerator) {
  const uint64_t began = microseconds(accelerator);
  uint64_t last_moved = began;
  uint64_t last_left = UINT64_MAX;
  for (;;) {
    const uint64_t now = microseconds(accelerator);
    const uint32_t status = read_register(accelerator, CONTROL);
    if (!(status & BUSY)) return status;
    if (now - began < SPIN_US) continue;

    const uint64_t left = beats_left(accelerator);
    if (left != last_left) {
      last_left = left;
      last_moved = microseconds(accelerator);
    } else if (now - last_moved > accelerator->timeout_us) {
      return status;
    }
    pause_after(accelerator, now - began);
  }
}

xf_status xf_wait(xf_accelerator *accelerator, const xf_chunk *chunk) {
  const uint32_t status = watch(accelerator);
  if (status & BUSY) {
    const size_t milliseconds = (size_t)(accelerator->timeout_us / 1000);
    xf_say(accelerator->message, "The accelerator made no progress for %zu ms.", milliseconds);
    diagnose(accelerator, chunk, status);
    return XF_TIMEOUT;
  }
  if ((status & (READ_ERROR | WRITE_ERROR)) || !(status & DONE)) {
    xf_say(accelerator->message, "The run ended early.");
    diagnose(accelerator, chunk, status);
    return XF_RUN_FAILED;
  }
  accelerator->counters.cycles += read_register(accelerator, CYCLES);
  accelerator->counters.input_waits += read_register(accelerator, INPUT_WAITS);
  accelerator->counters.output_waits += read_register(accelerator, OUTPUT_WAITS);
  return XF_OK;
}

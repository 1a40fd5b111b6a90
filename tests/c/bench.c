// The C driver under remote control, for tests/support/c_driver.py, which also plays the board.
//
// Commands come on the standard input, each a line that some bytes may follow:
//
//   open ADDRESS BYTES CLOCK_MHZ TIMEOUT_MS CHUNK_FRAMES WEIGHTS_BYTES STREAMED_BYTES     and then those bytes
//   predict INPUTS OUTPUTS     and then a line TYPE ELEMENTS for each array, with the bytes of an input after it
//   core INPUTS OUTPUTS        the same
//   test BYTES                 and then the bytes
//
// While one runs, each call of the platform is a line on the standard output, which gets a number as its answer.
// The memory here is the cache: only `flush` and `invalidate` move bytes to the board and back.
// A command ends with the line `done`, the message, and the bytes of any outputs.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "xnorflow_model.h"

#define MOST_ARRAYS 100
#define JUNK 0xA5
#define TICK_US 500  // time passes only when the driver looks at it or sleeps, so that every run is the same

static xf_accelerator accelerator;
static unsigned char *cache;
static unsigned char *weights;
static uint64_t now;

static void expect(bool holds) {
  if (!holds) abort();
}

static double next_number(void) {
  double number;
  fflush(stdout);
  expect(scanf("%lf", &number) == 1);
  getchar();
  return number;
}

static size_t next_size(void) { return (size_t)next_number(); }

// Of just that size, so that AddressSanitizer sees any access beyond.
static unsigned char *junk(size_t bytes) { return memset(malloc(bytes), JUNK, bytes); }

static unsigned char *next_bytes(size_t bytes) {
  unsigned char *data = junk(bytes);
  expect(fread(data, 1, bytes, stdin) == bytes);
  return data;
}

static uint32_t read_register(void *context, uint32_t offset) {
  expect(context == &now);
  printf("read %" PRIu32 "\n", offset);
  return (uint32_t)next_number();
}

static void write_register(void *context, uint32_t offset, uint32_t value) {
  expect(context == &now);
  printf("write %" PRIu32 " %" PRIu32 "\n", offset, value);
  next_number();
}

static bool flush(void *context, size_t offset, size_t bytes) {
  expect(context == &now);
  printf("flush %zu %zu\n", offset, bytes);
  fwrite(cache + offset, 1, bytes, stdout);
  return next_size();
}

static bool invalidate(void *context, size_t offset, size_t bytes) {
  expect(context == &now);
  printf("invalidate %zu %zu\n", offset, bytes);
  const bool worked = next_size();
  expect(fread(cache + offset, 1, bytes, stdin) == bytes);
  return worked;
}

static uint64_t microseconds(void *context) { return *(uint64_t *)context += TICK_US; }

static void pass_time(void *context, uint32_t length) { *(uint64_t *)context += length; }

static void finish(xf_status status) {
  const xf_counters *counted = &accelerator.counters;
  printf("done %d %zu", (int)status, strlen(accelerator.message));
  printf(" %zu %" PRIu64 " %" PRIu64, accelerator.chunk_frames, accelerator.timeout_us, now);
  printf(" %" PRIu64 " %" PRIu64 " %" PRIu64 "\n", counted->cycles, counted->input_waits, counted->output_waits);
  fputs(accelerator.message, stdout);
}

static void open_accelerator(void) {
  xf_platform platform = {
      .context = &now,
      .read_register = read_register,
      .write_register = write_register,
      .flush = flush,
      .invalidate = invalidate,
      .microseconds = microseconds,
      .sleep = pass_time,
  };
  platform.memory_address = (uint64_t)next_number();
  platform.memory_bytes = next_size();
  free(cache);
  cache = junk(platform.memory_bytes);
  platform.memory = cache;

  xf_options options;
  options.clock_mhz = next_number();
  options.timeout_ms = (uint32_t)next_number();
  options.chunk_frames = next_size();
  options.weights_bytes = next_size();
  options.streamed_bytes = next_size();
  const size_t bytes = options.weights_bytes + options.streamed_bytes;
  free(weights);
  weights = bytes ? next_bytes(bytes) : NULL;
  options.weights = options.weights_bytes ? weights : NULL;
  options.streamed = options.streamed_bytes ? weights + options.weights_bytes : NULL;
  finish(xf_open(&accelerator, &xf_this_model, &platform, &options));
}

static void run(xf_status (*call)(xf_accelerator *, const xf_input[], const xf_output[])) {
  const size_t input_count = next_size();
  const size_t output_count = next_size();
  xf_input inputs[MOST_ARRAYS];
  xf_output outputs[MOST_ARRAYS];
  unsigned char *given[MOST_ARRAYS];
  for (size_t index = 0; index < input_count; index++) {
    const xf_type type = (xf_type)next_size();
    const size_t elements = next_size();
    given[index] = next_bytes(elements * xf_size_of(type));
    inputs[index] = (xf_input){type, given[index], elements};
  }
  for (size_t index = 0; index < output_count; index++) {
    const xf_type type = (xf_type)next_size();
    const size_t elements = next_size();
    outputs[index] = (xf_output){type, junk(elements * xf_size_of(type)), elements};
  }

  finish(call(&accelerator, inputs, outputs));
  for (size_t index = 0; index < input_count; index++) free(given[index]);
  for (size_t index = 0; index < output_count; index++) {
    fwrite(outputs[index].data, xf_size_of(outputs[index].type), outputs[index].elements, stdout);
    free(outputs[index].data);
  }
}

static void self_test(void) {
  const size_t bytes = next_size();
  unsigned char *data = next_bytes(bytes);
  finish(xf_self_test(&accelerator, data, bytes));
  free(data);
}

int main(void) {
  for (char command[16]; scanf("%15s", command) == 1; fflush(stdout)) {
    if (!strcmp(command, "open")) open_accelerator();
    if (!strcmp(command, "predict")) run(xf_predict);
    if (!strcmp(command, "core")) run(xf_run_core);
    if (!strcmp(command, "test")) self_test();
  }
  free(cache);
  free(weights);
  return 0;
}

// The driver of an xnorflow accelerator, in C99. It allocates nothing, and reaches the board only through an
// xf_platform. One thread at a time may call it.
//
//   xf_accelerator accelerator;
//   xf_input x = {XF_FLOAT32, frames, 10 * XF_INPUT_0_ELEMENTS};
//   xf_output y = {XF_FLOAT32, scores, 10 * XF_OUTPUT_0_ELEMENTS};
//   if (xf_open(&accelerator, &xf_this_model, &platform, NULL) || xf_predict(&accelerator, &x, &y)) {
//     puts(accelerator.message);
//   }
//
// The bitstream must be loaded and its clock set before xf_open: reading an FPGA without them can hang the processor.
#ifndef XNORFLOW_H
#define XNORFLOW_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define XF_MESSAGE_BYTES 512

typedef enum {
  XF_OK = 0,
  XF_BAD_FRAMES,      // an array's type or length, NaN, or a value that the input cannot take
  XF_BAD_SETTING,     // an option, the platform's memory, the weights, or the self-test's data
  XF_UNSUPPORTED,     // the model has host steps that only the Python driver does: use xf_run_core
  XF_WRONG_DESIGN,    // the FPGA does not hold this build
  XF_TIMEOUT,         // no beat moved
  XF_RUN_FAILED,      // a bus error, or something else stopped the shell
  XF_PLATFORM_FAILED, // a device or a cache operation
  XF_TEST_FAILED      // the self-test found a wrong result
} xf_status;

// Of an array's elements. XF_BOOL is a byte that holds 0 or 1.
typedef enum {
  XF_FLOAT32,
  XF_FLOAT64,
  XF_BOOL,
  XF_INT8,
  XF_UINT8,
  XF_INT16,
  XF_UINT16,
  XF_INT32,
  XF_UINT32,
  XF_INT64
} xf_type;

// Frames, one after the other, each in row-major order. `elements` counts those of all the frames.
typedef struct {
  xf_type type;
  const void *data;
  size_t elements;
} xf_input;

// Room for results. `elements` may be more than they need.
typedef struct {
  xf_type type;
  void *data;
  size_t elements;
} xf_output;

// An input or an output, of the model or of the core.
typedef struct {
  const char *name;
  xf_type type;     // its own. An input also takes others
  size_t elements;  // of one frame
  size_t rank;
  const size_t *shape;  // of one frame
} xf_port;

typedef struct {
  size_t count;
  const xf_port *at;
} xf_ports;

// One build. xnorflow_model.h declares this folder's.
typedef struct {
  xf_ports inputs;  // of xf_predict
  xf_ports outputs;
  xf_ports core_inputs;  // of xf_run_core
  xf_ports core_outputs;
  const char *unsupported;  // NULL, or what keeps xf_predict from this model. It then has no inputs or outputs
  uint64_t control_base;    // the physical address of the shell's registers
  double clock_mhz;         // what the design was timed for
  const struct xf_details *details;
} xf_model;

// What the driver needs of a board. xnorflow_linux.h gives one for Linux. Each function gets `context` first.
typedef struct {
  void *context;

  // A register of the shell, by its distance in bytes from `control_base`.
  uint32_t (*read_register)(void *context, uint32_t offset);
  void (*write_register)(void *context, uint32_t offset, uint32_t value);

  // Physically contiguous memory that nothing else uses. Its address is a multiple of 256, and it ends below 2 GiB.
  void *memory;
  uint64_t memory_address;  // as the FPGA sees it
  size_t memory_bytes;

  // The shell does not see the processor's caches. `flush` writes a part of the memory out of them, and `invalidate`
  // drops it from them. Both return when that is complete, and say whether it worked. A part begins and ends at
  // multiples of 128 bytes. For memory that is not cached, each is only a barrier.
  bool (*flush)(void *context, size_t offset, size_t bytes);
  bool (*invalidate)(void *context, size_t offset, size_t bytes);

  uint64_t (*microseconds)(void *context);              // since any moment; it must never go back or wrap
  void (*sleep)(void *context, uint32_t microseconds);  // NULL polls without a pause
} xf_platform;

// Zero leaves an option at its default.
typedef struct {
  double clock_mhz;     // the clock that you have set, if it is lower than the design's. It lengthens the timeout
  uint32_t timeout_ms;  // how long no beat may move: a second, and more for a slow core
  size_t chunk_frames;  // the most frames in one run of the shell. It is lowered to what the memory holds

  // The content of weights.bin, where XF_WEIGHTS_BYTES is not 0. It must stay in place while the accelerator is used.
  const void *weights;
  size_t weights_bytes;

  // The content of streamed.bin, where XF_STREAMED_BYTES is not 0. xf_open copies it into the platform's memory.
  const void *streamed;
  size_t streamed_bytes;
} xf_options;

// The shell's own counts for the last call, summed over its runs.
typedef struct {
  uint64_t cycles;
  uint64_t input_waits;   // of them, those in which memory had no beat ready for an input of the core
  uint64_t output_waits;  // and those in which it did not take a beat that an output offered
} xf_counters;

typedef struct {
  char message[XF_MESSAGE_BYTES];  // why the last call failed. After XF_OK it is empty, or a warning
  xf_counters counters;
  size_t chunk_frames;
  uint64_t timeout_us;

  // The driver's own.
  const xf_model *model;  // NULL unless xf_open has succeeded
  xf_platform platform;
  size_t banks;
  const unsigned char *weights;
  size_t weights_bytes;
  bool loaded;
} xf_accelerator;

// Checks that the FPGA holds this build, shares out the memory, and loads any weights. `options` may be NULL if there
// are none. There is nothing to close.
xf_status xf_open(xf_accelerator *accelerator, const xf_model *model, const xf_platform *platform,
                  const xf_options *options);

// The model's outputs for any number of frames, in the model's own layout and units. There is an array for each of
// the model's inputs and outputs, in their order. An output must have its port's type, and overlap no input.
xf_status xf_predict(xf_accelerator *accelerator, const xf_input inputs[], const xf_output outputs[]);

// The core alone, on the integers of its streams, channels last. An output's type must hold all that its stream can.
xf_status xf_run_core(xf_accelerator *accelerator, const xf_input inputs[], const xf_output outputs[]);

// Runs the frames that came with the build. `data` is the content of self_test.bin.
xf_status xf_self_test(xf_accelerator *accelerator, const void *data, size_t bytes);

// The bytes of one element.
size_t xf_size_of(xf_type type);

#ifdef __cplusplus
}
#endif

#endif

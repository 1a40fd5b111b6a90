// The form of a build's constants, which the generated model.c fills in.
#ifndef XF_DETAILS_H
#define XF_DETAILS_H

#include "../xnorflow.h"

#define XF_MOST_AXES 8
#define XF_MOST_OPERANDS 3

// The values that an input takes.
typedef struct {
  // With a grid, only an integer from `low` to `high`, times `scale`.
  bool has_grid;
  bool bipolar;  // and not zero
  bool raw;      // an array of the port's own type holds the integers themselves
  double low;
  double high;
  double scale;

  // Without one, any number. An input quantiser tells values apart only up to `reach` from zero.
  bool has_reach;
  double reach;

  const char *in_words;  // the grid, or the quantiser's range
} xf_domain;

// Where a stream's elements lie in memory. Beats follow each other with no gap between frames.
typedef struct {
  unsigned bits;  // of an element
  bool is_signed;
  bool bipolar;  // 1 stands for +1, and 0 for -1
  size_t lanes;
  size_t beats;       // of a frame
  size_t slot_bytes;  // that a beat takes
} xf_stream;

typedef enum {
  // Of one operand.
  XF_COPY, XF_ABS, XF_SIGN, XF_BIPOLAR, XF_NOT, XF_ROUND, XF_FLOOR, XF_CEIL, XF_TRUNCATE, XF_SQRT,
  XF_EXP, XF_LOG, XF_SIGMOID, XF_SOFTPLUS, XF_ERF,
  XF_SIN, XF_COS, XF_TAN, XF_ASIN, XF_ACOS, XF_ATAN,
  XF_SINH, XF_COSH, XF_TANH, XF_ASINH, XF_ACOSH, XF_ATANH,
  // Of two.
  XF_ADD, XF_SUBTRACT, XF_MULTIPLY, XF_DIVIDE, XF_POWER, XF_MIN, XF_MAX,
  XF_GREATER, XF_GREATER_OR_EQUAL, XF_LESS, XF_LESS_OR_EQUAL, XF_EQUAL, XF_AND, XF_OR, XF_XOR,
  // Of three.
  XF_WHERE,
  // These see a whole row at once.
  XF_TAKE,         // the elements of the first operand, at the places that the second gives
  XF_LOG_SOFTMAX,
  XF_RANKING,      // the places of the best `count` elements
  XF_RANKED        // and their values
} xf_operation;

// A way through an array: element (i, j, ...) lies i * strides[0] + j * strides[1] + ... bytes after the first.
// So a stride of zero broadcasts, and strides in another order transpose.
typedef struct {
  const void *constant;  // NULL for an array in the workspace
  size_t offset;         // of the first element
  xf_type type;
  size_t strides[XF_MOST_AXES];
} xf_view;

// One operation on every element of a shape. A row is a run along the last axis.
typedef struct {
  xf_operation operation;
  size_t rank;
  size_t shape[XF_MOST_AXES];
  xf_view result;
  size_t operand_count;
  xf_view operands[XF_MOST_OPERANDS];

  // For a ranking.
  size_t count;
  bool largest;  // whether the largest value is the best
  bool last;     // whether the later place wins a tie
} xf_step;

// The host's work on one frame at one end of the core. Each of these arrays is an offset in the workspace, and has
// the type of its port.
typedef struct {
  const size_t *arguments;
  const size_t *results;
  size_t step_count;
  const xf_step *steps;
  bool exact;  // whether every bit is defined, as it is not for exp and its like
} xf_program;

struct xf_details {
  uint32_t identifier;
  size_t burst_bytes;
  uint64_t longest_pause;  // more cycles than a working core can spend with no beat going in or out
  size_t chunk_frames;     // the default
  size_t most_frames;      // in one run, for the shell's counters

  const xf_domain *domains;       // of the model's inputs
  const xf_domain *core_domains;  // and of the core's
  const xf_stream *streams;       // the core's inputs, and then its outputs

  unsigned char *workspace;
  xf_program before;  // from the model's inputs to the core's
  xf_program after;   // from the core's outputs to the model's
  bool carries;       // whether the model's inputs are further arguments of `after`, as for a denoiser

  size_t test_frames;
  size_t test_bytes;
  uint32_t test_checksum;  // CRC-32

  size_t weights_bytes;  // of weights.bin; 0 if the core has no loader
  // The CRC-32 of all but its last word, and that word. One of the whole would be the same for every model's file.
  uint32_t weights_checksum;
  uint32_t weights_receipt;
  bool writable;  // the hardware takes other models' weights too

  size_t streamed_bytes;  // of streamed.bin, in whole bursts; 0 if no weights are streamed
  uint32_t streamed_checksum;
};

#endif

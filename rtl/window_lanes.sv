// Lays the taps of a window out as the vectors that its reader takes. This is only wiring.
//
// Each group of channels keeps all its taps together. Take the channels a b c d in groups of two, and the taps 0 and 1:
// the vector is a0 b0 a1 b1 c0 d0 c1 d1.
//
// A tap may hold several neighbouring pixels of a row, and the taps then hold several windows. With two pixels in a
// tap, a padded kernel of three finds two windows in three taps, and has no use for the outermost pixels:
//
//   taps       a b   c d   e f
//   window 0     b   c d
//   window 1         c d   e
module xf_window_lanes #(
    parameter int PART = 4,      // bits of one group of channels
    parameter int GROUPS = 1,    // in a pixel
    parameter int PIXELS = 2,    // in a tap
    parameter int WINDOWS = 2,   // in a beat
    parameter int ROWS = 1,      // of a window, over all of its other axes
    parameter int ROW_TAPS = 3,  // in each of those
    parameter int SPACING = 1,   // from one of a row's taps to the next, in words of PIXELS
    // Along a row, in pixels: the kernel, and where the first window begins in the first tap.
    parameter int KERNEL = 3,
    parameter int STRIDE = 1,
    parameter int DILATION = 1,
    parameter int FIRST = 1
) (
    input  logic [ROWS*ROW_TAPS*PIXELS*GROUPS*PART-1:0] taps,
    output logic [ WINDOWS*GROUPS*ROWS*KERNEL*PART-1:0] windows
);
  wire unused = &taps;

  for (genvar window = 0; window < WINDOWS; window++) begin : g_window
    for (genvar term = 0; term < ROWS * KERNEL; term++) begin : g_term
      localparam int ALONG = FIRST + window * STRIDE + term % KERNEL * DILATION;
      localparam int TAP = term / KERNEL * ROW_TAPS + ALONG / PIXELS / SPACING;
      localparam int PIXEL = TAP * PIXELS + ALONG % PIXELS;

      for (genvar group = 0; group < GROUPS; group++) begin : g_group
        localparam int PLACE = (window * GROUPS + group) * ROWS * KERNEL + term;
        assign windows[PLACE*PART+:PART] = taps[(PIXEL*GROUPS+group)*PART+:PART];
      end
    end
  end
endmodule

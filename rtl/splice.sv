// Joins the channels of several streams, and keeps a range of them, for several whole pixels in each beat.
//
// With two pixels in a beat, the inputs a0 a1 and b0 c0 b1 c1 become a0 b0 c0 a1 b1 c1. If only the one channel from
// the second on is kept, that is b0 b1.
//
// A parameter that is a list has an entry for each input, the first in its lowest bits.
module xf_splice #(
    parameter int INPUTS = 2,  // streams that are joined
    parameter int PIXELS = 2,  // in a beat of each
    // The bit of s_data at which each input starts, and then the width of s_data.
    parameter logic [32*INPUTS+31:0] STARTS = {32'd14, 32'd2, 32'd0},
    // The channel of a joined pixel at which each input starts, and then the number of them all.
    parameter logic [32*INPUTS+31:0] PLACES = {32'd3, 32'd1, 32'd0},
    // The kind of each input's numbers, as for xf_recode.
    parameter logic [2*INPUTS-1:0] KINDS = {2'd1, 2'd2},
    parameter int FIRST = 0,             // of the channels that are kept
    parameter int KEPT = 3,              // their number
    parameter int OUT_BITS = 3,          // of a number in the output
    parameter logic [1:0] OUT_KIND = 1,  // and its kind
    parameter int DEPTH = 3,             // places in the queue of results
    parameter int LOADS = 256,           // as for xf_credit_fifo
    localparam int WIDTH = PIXELS * KEPT * OUT_BITS
) (
    input  logic                             clk,
    input  logic                             rst_n,
    input  logic [STARTS[32*INPUTS+:32]-1:0] s_data,
    input  logic [               INPUTS-1:0] s_valid,
    output logic [               INPUTS-1:0] s_ready,
    output logic [                WIDTH-1:0] m_data,
    output logic                             m_valid,
    input  logic                             m_ready
);
  wire [WIDTH-1:0] push_data;

  for (genvar pixel = 0; pixel < PIXELS; pixel++) begin : g_pixel
    wire [OUT_BITS*PLACES[32*INPUTS+:32]-1:0] joined;
    wire unused = &joined;
    assign push_data[pixel*KEPT*OUT_BITS+:KEPT*OUT_BITS] = joined[FIRST*OUT_BITS+:KEPT*OUT_BITS];

    for (genvar i = 0; i < INPUTS; i++) begin : g_input
      localparam int START = STARTS[32*i+:32];
      localparam int SIZE = (STARTS[32*(i+1)+:32] - START) / PIXELS;
      localparam int PLACE = PLACES[32*i+:32];
      localparam int CHANNELS = PLACES[32*(i+1)+:32] - PLACE;

      xf_recode #(
          .LANES(CHANNELS),
          .IN_BITS(SIZE / CHANNELS),
          .IN_KIND(KINDS[2*i+:2]),
          .OUT_BITS(OUT_BITS),
          .OUT_KIND(OUT_KIND)
      ) recode (
          .codes(s_data[START+pixel*SIZE+:SIZE]),
          .recoded(joined[OUT_BITS*PLACE+:OUT_BITS*CHANNELS])
      );
    end
  end

  wire room;
  wire step = (&s_valid) && room;
  assign s_ready = INPUTS == 1 ? {INPUTS{room}} : {INPUTS{step}};

  xf_credit_fifo #(.WIDTH(WIDTH), .DEPTH(DEPTH), .LOADS(LOADS)) results (
      .clk, .rst_n,
      .claim(step), .room,
      .push(step), .push_data,
      .m_data, .m_valid, .m_ready
  );

`ifndef SYNTHESIS
  xf_require #(FIRST + KEPT <= PLACES[32*INPUTS+:32], "the kept channels are among the joined ones") legal_range ();
`endif
endmodule

// Merges neighbouring pixels of one beat, for a pool that takes several in a cycle: the largest of each channel, or the
// sum. Each level of the tree has a register and then merges pairs, so five pixels take three cycles:
//
//   a b c d e   ->   ab cd e   ->   abcd e   ->   abcde
module xf_pool_tree #(
    parameter int PIXELS = 3,    // that become one
    parameter int CHANNELS = 2,  // of a pixel
    parameter int BITS = 3,      // of a number, and of a result
    parameter bit SIGNED = 0,
    parameter bit SUM = 0,       // the sum, rather than the largest
    parameter logic [CHANNELS-1:0] FALLING = '0  // the channels of which the smallest is wanted
) (
    input  logic                            clk,
    input  logic [PIXELS*CHANNELS*BITS-1:0] pixels,
    output logic [       CHANNELS*BITS-1:0] merged   // $clog2(PIXELS) cycles later
);
  localparam int WIDTH = CHANNELS * BITS;
  localparam int LEVELS = $clog2(PIXELS);

  for (genvar level = 0; level <= LEVELS; level++) begin : g_level
    localparam int LEFT = ((PIXELS - 1) >> level) + 1;
    wire [LEFT*WIDTH-1:0] left;

    if (level == 0) begin : g_given
      wire unused = clk;
      assign left = pixels;
    end else begin : g_merged
      localparam int HELD = ((PIXELS - 1) >> (level - 1)) + 1;
      logic [HELD*WIDTH-1:0] held;
      always_ff @(posedge clk) held <= g_level[level-1].left;

      if (HELD % 2 == 1) begin : g_odd
        assign left[(LEFT-1)*WIDTH+:WIDTH] = held[(HELD-1)*WIDTH+:WIDTH];
      end
      for (genvar lane = 0; lane < HELD / 2 * CHANNELS; lane++) begin : g_lane
        localparam int CHANNEL = lane % CHANNELS;
        localparam int FIRST = lane / CHANNELS * 2 * WIDTH + CHANNEL * BITS;
        wire [BITS-1:0] x = held[FIRST+:BITS];
        wire [BITS-1:0] y = held[FIRST+WIDTH+:BITS];
        if (SUM) begin : g_sum
          wire unused_carry;
          xf_carry #(.WIDTH(BITS)) adder (
              .propagate(x ^ y), .given(x), .carry_in(1'b0), .sum({unused_carry, left[lane*BITS+:BITS]}));
        end else begin : g_max
          wire larger;
          xf_exceeds #(.BITS(BITS), .SIGNED(SIGNED)) comparison (.a(x), .b(y), .larger);
          assign left[lane*BITS+:BITS] = larger != FALLING[CHANNEL] ? x : y;
        end
      end
    end
  end

  assign merged = g_level[LEVELS].left;
endmodule

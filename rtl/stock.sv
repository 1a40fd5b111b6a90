// Counts things that have been put by and not yet taken, for a user who needs only to know whether there is one.
//
//   cycle   0  1  2  3  4
//   put     1  1  .  .  .
//   take    .  1  .  1  .
//   any     .  1  1  1  .
module xf_stock #(
    parameter int BITS = 3  // it holds up to 2**BITS
) (
    input  logic clk,
    input  logic rst_n,
    input  logic put,
    input  logic take,  // only with `any`
    output logic any    // from a register
);
  // Two counters that only rise, as in xf_credit. `taken` starts one ahead, so they are equal when one thing is left.
  wire [BITS-1:0] given, taken;
  wire [1:0] unused_marks;
  xf_tally #(.BITS(BITS)) puts (
      .clk, .rst_n, .restart(1'b0), .advance(put), .code(given), .reached(unused_marks[0]));
  xf_tally #(.BITS(BITS), .FIRST(1)) takes (
      .clk, .rst_n, .restart(1'b0), .advance(take), .code(taken), .reached(unused_marks[1]));

  wire one_is_left;
  xf_equal #(.BITS(BITS)) comparison (.a(given), .b(taken), .equal(one_is_left));

  wire takes_the_last = take && one_is_left;
  always_ff @(posedge clk) any <= rst_n && (put || (any && !takes_the_last));

`ifndef SYNTHESIS
  wire [BITS:0] held;
  xf_assert_balance #(.MOST(1 << BITS)) things (.clk, .rst_n, .opens(put), .closes(take), .open(held));
  xf_assert #("there is any exactly while one is held") any_is_true (.clk, .rst_n, .holds(any == (held != '0)));
`endif
endmodule

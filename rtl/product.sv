// The product of two numbers, in a pipeline that never stalls. All three are codes, of the kinds of xf_recode.
//
// There are three ways to make it. With few bits, both codes are the address of a table, which answers at once; for two
// bipolar numbers that is an XNOR. Otherwise xf_booth takes ROWS cycles, or a DSP three.
// A SHIFT takes one more cycle. If any bit that it drops is set, so is the lowest that it keeps.
module xf_product #(
    parameter int VALUE_BITS = 4,            // of the operand that rows add up, or that takes a DSP's wider port
    parameter logic [1:0] VALUE_KIND = 1,    // and its kind
    parameter int FACTOR_BITS = 3,           // of the other operand
    parameter logic [1:0] FACTOR_KIND = 0,   // and its kind
    parameter int BITS = 7,                  // of the result
    parameter int SHIFT = 0,                 // the product's lowest bits, which are dropped
    parameter bit DSP = 0,                   // it is made in a DSP
    parameter int ROWS = 2,                  // of xf_booth; 0 for a DSP or a table
    parameter TABLE = 64'h0                  // the result for each {factor, value}, as xf_lut_table takes it
) (
    input  logic                   clk,
    input  logic [ VALUE_BITS-1:0] value,
    input  logic [FACTOR_BITS-1:0] factor,
    output logic [       BITS-1:0] result
);
  localparam logic [1:0] SIGNED = 1;

  if (ROWS == 0 && !DSP) begin : g_table
    wire unused = clk;
    xf_lut_table #(.DEPTH(1 << (VALUE_BITS + FACTOR_BITS)), .WIDTH(BITS), .CONTENT(TABLE)) results (
        .address({factor, value}), .data(result)
    );
  end else begin : g_arithmetic
    // Both operands are first written as signed numbers.
    localparam int OWN_VALUE_BITS = VALUE_KIND == SIGNED ? VALUE_BITS : VALUE_BITS + 1;
    localparam int WIDE = DSP ? 27 : OWN_VALUE_BITS;
    localparam int NARROW = DSP ? 18 : 2 * ROWS;
    wire [WIDE-1:0] a;
    wire [NARROW-1:0] b;
    xf_recode #(.LANES(1), .IN_BITS(VALUE_BITS), .IN_KIND(VALUE_KIND), .OUT_BITS(WIDE), .OUT_KIND(SIGNED)) as_a (
        .codes(value), .recoded(a)
    );
    xf_recode #(.LANES(1), .IN_BITS(FACTOR_BITS), .IN_KIND(FACTOR_KIND), .OUT_BITS(NARROW), .OUT_KIND(SIGNED)) as_b (
        .codes(factor), .recoded(b)
    );

    // A result's type may be so narrow that the last row would have nothing to add.
    localparam int WHOLE = SHIFT + BITS > 2 * ROWS - 1 ? SHIFT + BITS : 2 * ROWS - 1;
    wire [WHOLE-1:0] product;
    wire unused_product = &product;
    if (DSP) begin : g_dsp
      wire signed [47:0] p;
      wire unused = &p;
      xf_dsp dsp (.clk, .a, .b, .c(48'b0), .p);
      assign product = WHOLE'(p);
    end else begin : g_rows
      xf_booth #(.VALUE_BITS(WIDE), .ROWS(ROWS), .BITS(WHOLE)) booth (.clk, .value(a), .factor(b), .product);
    end

    if (SHIFT == 0) begin : g_whole
      assign result = product[BITS-1:0];
    end else begin : g_shifted
      wire inexact = |product[SHIFT-1:0];
      always_ff @(posedge clk) result <= product[SHIFT+:BITS] | BITS'(inexact);
    end
  end

`ifndef SYNTHESIS
  xf_require #(!DSP || ROWS == 0, "a DSP has no rows") legal_way ();
  xf_require #(ROWS == 0 || 2 * ROWS >= FACTOR_BITS + int'(FACTOR_KIND != SIGNED), "the rows cover the factor")
      legal_rows ();
`endif
endmodule

// Rounds away the low SHIFT bits of each lane's value, and clips the rest. All numbers are signed.
// `result` follows `value` by STAGES cycles, and `low` and `high` by one.
//
// Every mode of rounding takes the floor, and adds one or not. That depends on four facts, so the mode is a table.
// With SHIFT 2, the value 010.10 is not negative, its floor is even, and it has the half's bit and nothing below.
// So bit 0010 of ROUNDS_UP decides. That is 0 to round ties to even, and 1 to round them up.
//
// That takes an adder. If a half has been added to the value beforehand, none is needed: ROUNDS_UP is all zeros, a tie
// has become a whole number, and CLEARS_TIES makes that even.
module xf_rescale #(
    parameter int LANES = 2,        // numbers side by side
    parameter int VALUE_BITS = 12,  // of a value; more than SHIFT
    parameter int SHIFT = 4,        // bits that are rounded away
    parameter int LIMIT_BITS = 5,   // of `low` and `high`
    parameter int BITS = 4,         // of a result; at most LIMIT_BITS
    parameter int STAGES = 3,       // 3 to decide, add and clip in a cycle each; 2 to decide and add in one; or 1
    // Whether to add one to the floor, by {negative, odd, the half's bit, any bit below it}.
    parameter logic [15:0] ROUNDS_UP = 16'hc8c8,
    parameter bit CLEARS_TIES = 0   // a value with no fraction loses the lowest bit of its floor
) (
    input  logic                        clk,
    input  logic [LANES*VALUE_BITS-1:0] value,
    input  logic [LANES*LIMIT_BITS-1:0] low,
    input  logic [LANES*LIMIT_BITS-1:0] high,
    output logic [      LANES*BITS-1:0] result
);
  localparam int WHOLE = VALUE_BITS - SHIFT;                          // bits of the floor
  localparam int WIDE = WHOLE < LIMIT_BITS ? LIMIT_BITS : WHOLE + 1;  // holds the limits, and the floor plus one

  for (genvar lane = 0; lane < LANES; lane++) begin : g_lane
    // Two zeros are appended, so that the half's bit and one below it exist at any SHIFT.
    wire [VALUE_BITS+1:0] x = {value[lane*VALUE_BITS+:VALUE_BITS], 2'b00};
    wire negative = x[VALUE_BITS+1];
    wire odd = x[SHIFT+2];
    wire half = x[SHIFT+1];
    wire below_half = |x[SHIFT:0];

    wire signed [WIDE-1:0] least = WIDE'($signed(low[lane*LIMIT_BITS+:LIMIT_BITS]));
    wire signed [WIDE-1:0] most = WIDE'($signed(high[lane*LIMIT_BITS+:LIMIT_BITS]));

    wire is_tie = CLEARS_TIES && !half && !below_half;
    wire [WHOLE-1:0] whole = x[SHIFT+2+:WHOLE] & ~(WHOLE'(is_tie));

    wire signed [WHOLE-1:0] floor;
    wire up;
    xf_delay #(.WIDTH(WHOLE + 1), .CYCLES(int'(STAGES > 2))) decided (
        .clk, .early({whole, ROUNDS_UP[{negative, odd, half, below_half}]}), .late({floor, up}));

    wire signed [WIDE-1:0] sum = WIDE'(floor) + WIDE'(up);
    wire signed [WIDE-1:0] rounded;
    xf_delay #(.WIDTH(WIDE), .CYCLES(int'(STAGES > 1))) added (.clk, .early(sum), .late(rounded));

    wire signed [WIDE-1:0] not_too_low = rounded < least ? least : rounded;
    wire signed [WIDE-1:0] clipped = rounded > most ? most : not_too_low;
    wire unused = &clipped;

    always_ff @(posedge clk) result[lane*BITS+:BITS] <= BITS'(clipped);
  end

`ifndef SYNTHESIS
  xf_require #(SHIFT >= 0 && SHIFT < VALUE_BITS, "SHIFT is from 0 to VALUE_BITS - 1") legal_shift ();
  xf_require #(!CLEARS_TIES || WHOLE > 1, "the bit that CLEARS_TIES clears is not the sign") legal_ties ();
  xf_require #(BITS <= LIMIT_BITS, "BITS is at most LIMIT_BITS") legal_bits ();
  xf_require #(STAGES >= 1 && STAGES <= 3, "STAGES is from 1 to 3") legal_stages ();
`endif
endmodule

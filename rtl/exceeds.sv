// Whether one number is larger than another. Up to five bits that is one or two LUTs, where `>` would make a carry chain.
module xf_exceeds #(
    parameter int BITS = 3,   // of each
    parameter bit SIGNED = 0
) (
    input  logic [BITS-1:0] a,
    input  logic [BITS-1:0] b,
    output logic            larger
);
  // Signed numbers compare like unsigned ones once this bit is flipped.
  localparam logic [BITS-1:0] SIGN = BITS'(SIGNED) << (BITS - 1);

  function automatic logic exceeds(input logic [BITS-1:0] x, input logic [BITS-1:0] y);
    exceeds = BITS > 5 && x > y;
    for (int i = 0; i < (BITS > 5 ? 0 : BITS); i++) exceeds = (x[i] && !y[i]) || (x[i] == y[i] && exceeds);
  endfunction

  assign larger = exceeds(a ^ SIGN, b ^ SIGN);
endmodule

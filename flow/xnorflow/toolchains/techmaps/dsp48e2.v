// A model of the DSP48E2, of which Yosys has none: P = (A, or D - A) * B + (0, PCIN or C).
//
// It has the modes that xf_dsp_cell uses, and the plain product that Yosys makes of a `*`. The netlist engine refuses
// a cell in any other mode. Enables are taken to be high, and resets low.
module DSP48E2 (
    input CLK,
    input [29:0] A, ACIN, input [17:0] B, BCIN, input [47:0] C, PCIN, input [26:0] D,
    input [4:0] INMODE, input [3:0] ALUMODE, input [8:0] OPMODE, input [2:0] CARRYINSEL,
    input CARRYIN, CARRYCASCIN, MULTSIGNIN,
    input CEA1, CEA2, CEAD, CEALUMODE, CEB1, CEB2, CEC, CECARRYIN, CECTRL, CED, CEINMODE, CEM, CEP,
    input RSTA, RSTALLCARRYIN, RSTALUMODE, RSTB, RSTC, RSTCTRL, RSTD, RSTINMODE, RSTM, RSTP,
    output [47:0] P, PCOUT
);
  parameter AREG = 1, BREG = 1, DREG = 1, ADREG = 1, MREG = 1, PREG = 1;
  parameter ACASCREG = 1, BCASCREG = 1, CREG = 1;
  parameter ALUMODEREG = 1, CARRYINREG = 1, CARRYINSELREG = 1, INMODEREG = 1, OPMODEREG = 1;
  parameter A_INPUT = "DIRECT", B_INPUT = "DIRECT", AMULTSEL = "A", BMULTSEL = "B";
  parameter USE_MULT = "MULTIPLY", USE_SIMD = "ONE48";

  reg signed [26:0] held_a = 0, held_d = 0, held_difference = 0;
  reg signed [17:0] first_b = 0, held_b = 0;
  reg signed [44:0] held_product = 0;
  reg [47:0] held_sum = 0;

  wire signed [26:0] a = AREG ? held_a : A[26:0];
  wire signed [26:0] d = DREG ? held_d : D;
  wire signed [26:0] difference = d - a;
  wire signed [26:0] wide = AMULTSEL == "A" ? a : ADREG ? held_difference : difference;
  wire signed [17:0] narrow = BREG ? held_b : B;
  wire signed [44:0] product = wide * narrow;
  wire signed [44:0] late_product = MREG ? held_product : product;
  wire [47:0] addend = !OPMODE[4] ? 48'b0 : OPMODE[5] ? C : PCIN;
  wire [47:0] sum = {{3{late_product[44]}}, late_product} + addend;
  assign P = PREG ? held_sum : sum;
  assign PCOUT = P;

  always @(posedge CLK) begin
    held_a <= A[26:0];
    held_d <= D;
    held_difference <= difference;
    first_b <= B;
    held_b <= BREG == 2 ? first_b : B;
    held_product <= product;
    held_sum <= sum;
  end
endmodule

// One DSP block, a DSP48E1 or a DSP48E2: p = (a - less) * b + c, all signed.
//
// `p` follows `c` by one cycle, and the other inputs by three, or by four if it SUBTRACTS.
// On the 7-series, `a`, `less` and their difference must fit 25 bits.
module xf_dsp_cell #(
    parameter bit SUBTRACTS = 0,     // without, `less` is ignored
    parameter bit FROM_CASCADE = 0,  // `c` is, whole and alone, the `p` of a block with TO_CASCADE
    parameter bit TO_CASCADE = 0     // `p` takes the wires that lead to the block above, and nowhere else
) (
    input  logic               clk,
    input  logic signed [26:0] a,
    input  logic signed [26:0] less,
    input  logic signed [17:0] b,
    input  logic signed [47:0] c,
    output logic signed [47:0] p
);
// The open flow builds products of LUTs, since releases of nextpnr leave control pins of a DSP unconnected.
`ifdef XNORFLOW_XILINX
`ifndef XNORFLOW_OPENXC7
`define XF_DSP_PRIMITIVE
`endif
`endif

`ifdef XF_DSP_PRIMITIVE
`undef XF_DSP_PRIMITIVE
  localparam logic [4:0] INMODE = SUBTRACTS ? 5'b01100 : 5'b00000;        // D - A, or A
  localparam logic [6:0] OPMODE = FROM_CASCADE ? 7'b0010101 : 7'b0110101;  // the product plus PCIN, or plus C
  localparam int B_REGISTERS = SUBTRACTS ? 2 : 1;                          // B waits for the difference

  wire [26:0] pin_d = SUBTRACTS ? a : '0;
  wire [26:0] pin_a = SUBTRACTS ? less : a;
  wire [47:0] pin_c = FROM_CASCADE ? '0 : c;
  wire [47:0] pin_pcin = FROM_CASCADE ? c : '0;
  wire [47:0] pin_p, pin_pcout;
  assign p = TO_CASCADE ? pin_pcout : pin_p;

  // Both families have one register each for A, the product and the result, and none for C or for what is constant.
  // The registers that are used run in every cycle, the others never, and none is ever reset.
  if (xf_family::ULTRASCALE) begin : g_ultrascale
    DSP48E2 #(
        .AMULTSEL(SUBTRACTS ? "AD" : "A"),
        .AREG(1), .ACASCREG(1), .BREG(B_REGISTERS), .BCASCREG(1), .MREG(1), .PREG(1),
        .DREG(int'(SUBTRACTS)), .ADREG(int'(SUBTRACTS)),
        .CREG(0), .ALUMODEREG(0), .CARRYINREG(0), .CARRYINSELREG(0), .INMODEREG(0), .OPMODEREG(0)
    ) block (
        .CLK(clk), .A({{3{pin_a[26]}}, pin_a}), .D(pin_d), .B(b), .C(pin_c), .PCIN(pin_pcin),
        .P(pin_p), .PCOUT(pin_pcout),
        .OPMODE({2'b0, OPMODE}), .INMODE(INMODE), .ALUMODE(4'b0), .CARRYINSEL(3'b0), .CARRYIN(1'b0),
        .ACIN(30'b0), .BCIN(18'b0), .CARRYCASCIN(1'b0), .MULTSIGNIN(1'b0),
        .CEA2(1'b1), .CEB2(1'b1), .CEM(1'b1), .CEP(1'b1), .CEB1(SUBTRACTS), .CED(SUBTRACTS), .CEAD(SUBTRACTS),
        .CEA1(1'b0), .CEC(1'b0), .CEALUMODE(1'b0), .CECARRYIN(1'b0), .CECTRL(1'b0), .CEINMODE(1'b0),
        .RSTA(1'b0), .RSTB(1'b0), .RSTC(1'b0), .RSTD(1'b0), .RSTM(1'b0), .RSTP(1'b0),
        .RSTALLCARRYIN(1'b0), .RSTALUMODE(1'b0), .RSTCTRL(1'b0), .RSTINMODE(1'b0)
    );
  end else begin : g_series_7
    // ADREG is 1 even with no pre-adder. If it were 0, Yosys would move a register before `a` into the block and lose it.
    DSP48E1 #(
        .USE_DPORT(SUBTRACTS ? "TRUE" : "FALSE"),
        .AREG(1), .ACASCREG(1), .BREG(B_REGISTERS), .BCASCREG(1), .MREG(1), .PREG(1),
        .DREG(int'(SUBTRACTS)), .ADREG(1),
        .CREG(0), .ALUMODEREG(0), .CARRYINREG(0), .CARRYINSELREG(0), .INMODEREG(0), .OPMODEREG(0)
    ) block (
        .CLK(clk), .A({{5{pin_a[24]}}, pin_a[24:0]}), .D(pin_d[24:0]), .B(b), .C(pin_c), .PCIN(pin_pcin),
        .P(pin_p), .PCOUT(pin_pcout),
        .OPMODE(OPMODE), .INMODE(INMODE), .ALUMODE(4'b0), .CARRYINSEL(3'b0), .CARRYIN(1'b0),
        .ACIN(30'b0), .BCIN(18'b0), .CARRYCASCIN(1'b0), .MULTSIGNIN(1'b0),
        .CEA2(1'b1), .CEB2(1'b1), .CEM(1'b1), .CEP(1'b1), .CEB1(SUBTRACTS), .CED(SUBTRACTS), .CEAD(SUBTRACTS),
        .CEA1(1'b0), .CEC(1'b0), .CEALUMODE(1'b0), .CECARRYIN(1'b0), .CECTRL(1'b0), .CEINMODE(1'b0),
        .RSTA(1'b0), .RSTB(1'b0), .RSTC(1'b0), .RSTD(1'b0), .RSTM(1'b0), .RSTP(1'b0),
        .RSTALLCARRYIN(1'b0), .RSTALUMODE(1'b0), .RSTCTRL(1'b0), .RSTINMODE(1'b0)
    );
  end
`else
  wire unused = &{less, FROM_CASCADE, TO_CASCADE};
  logic signed [26:0] given_a, difference;
  logic signed [17:0] given_b, late_b;
  logic signed [44:0] product;
  wire signed [26:0] wide = SUBTRACTS ? difference : given_a;
  wire signed [17:0] narrow = SUBTRACTS ? late_b : given_b;
  always_ff @(posedge clk) begin
    given_a <= SUBTRACTS ? a - less : a;
    given_b <= b;
    difference <= given_a;
    late_b <= given_b;
    product <= wide * narrow;
    p <= 48'(product) + c;
  end
`endif
endmodule

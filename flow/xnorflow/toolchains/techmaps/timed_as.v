// A Yosys techmap. Its library has no delays for these cells, so each is timed as the nearest cell that has them.
// Only the connections matter: the result is never simulated.

`define READ_WRITE .D(D), .WE(WE), .WCLK(WCLK)
`define FIVE_BITS .A0(A0), .A1(A1), .A2(A2), .A3(A3), .A4(A4)

module LUT6_2 (input I0, I1, I2, I3, I4, I5, output O5, O6);
  parameter INIT = 0;
  LUT5 lower (.I0(I0), .I1(I1), .I2(I2), .I3(I3), .I4(I4), .O(O5));
  LUT6 whole (.I0(I0), .I1(I1), .I2(I2), .I3(I3), .I4(I4), .I5(I5), .O(O6));
endmodule

module ROM32X1 (input A0, A1, A2, A3, A4, output O);
  parameter INIT = 0;
  LUT5 timed (.I0(A0), .I1(A1), .I2(A2), .I3(A3), .I4(A4), .O(O));
endmodule

module ROM64X1 (input A0, A1, A2, A3, A4, A5, output O);
  parameter INIT = 0;
  LUT6 timed (.I0(A0), .I1(A1), .I2(A2), .I3(A3), .I4(A4), .I5(A5), .O(O));
endmodule

module RAM32X1S (input WCLK, WE, D, A0, A1, A2, A3, A4, output O);
  parameter INIT = 0, IS_WCLK_INVERTED = 0;
  RAM32X1D timed (`READ_WRITE, `FIVE_BITS, .SPO(O));
endmodule

module RAM64X1S (input WCLK, WE, D, A0, A1, A2, A3, A4, A5, output O);
  parameter INIT = 0, IS_WCLK_INVERTED = 0;
  RAM64X1D timed (`READ_WRITE, `FIVE_BITS, .A5(A5), .SPO(O));
endmodule

module RAM128X1S (input WCLK, WE, D, A0, A1, A2, A3, A4, A5, A6, output O);
  parameter INIT = 0, IS_WCLK_INVERTED = 0;
  RAM128X1D timed (`READ_WRITE, .A({A6, A5, A4, A3, A2, A1, A0}), .SPO(O));
endmodule

module RAM256X1S (input WCLK, WE, D, input [7:0] A, output O);
  parameter INIT = 0, IS_WCLK_INVERTED = 0;
  wire either;
  RAM128X1D timed (`READ_WRITE, .A(A[6:0]), .SPO(either));
  MUXF8 choice (.S(A[7]), .I0(either), .I1(either), .O(O));
endmodule

// The library has no delays for UltraScale+ at all. These are its cells that the 7-series lacks.

module CARRY8 (input CI, CI_TOP, input [7:0] DI, S, output [7:0] O, CO);
  parameter CARRY_TYPE = "SINGLE_CY8";
  localparam DUAL = CARRY_TYPE == "DUAL_CY4";
  CARRY4 lower (.CI(CI), .CYINIT(1'b0), .DI(DI[3:0]), .S(S[3:0]), .O(O[3:0]), .CO(CO[3:0]));
  CARRY4 upper (.CI(DUAL ? CI_TOP : CO[3]), .CYINIT(1'b0), .DI(DI[7:4]), .S(S[7:4]), .O(O[7:4]), .CO(CO[7:4]));
endmodule

module MUXF9 (input I0, I1, S, output O);
  MUXF8 timed (.I0(I0), .I1(I1), .S(S), .O(O));
endmodule

module RAM512X1S (input WCLK, WE, D, input [8:0] A, output O);
  parameter INIT = 0, IS_WCLK_INVERTED = 0;
  wire either;
  RAM256X1S timed (`READ_WRITE, .A(A[7:0]), .O(either));
  MUXF8 choice (.S(A[8]), .I0(either), .I1(either), .O(O));
endmodule

module RAM256X1D (input WCLK, WE, D, input [7:0] A, DPRA, output SPO, DPO);
  parameter INIT = 0, IS_WCLK_INVERTED = 0;
  RAM256X1S written (`READ_WRITE, .A(A), .O(SPO));
  RAM256X1S only_read (`READ_WRITE, .A(DPRA), .O(DPO));
endmodule

`define EIGHT_PORTS(name, half, address_bits, width) \
  module name ( \
      input WCLK, WE, input [address_bits-1:0] ADDRA, ADDRB, ADDRC, ADDRD, ADDRE, ADDRF, ADDRG, ADDRH, \
      input [width-1:0] DIA, DIB, DIC, DID, DIE, DIF, DIG, DIH, \
      output [width-1:0] DOA, DOB, DOC, DOD, DOE, DOF, DOG, DOH \
  ); \
    parameter INIT_A = 0, INIT_B = 0, INIT_C = 0, INIT_D = 0, INIT_E = 0, INIT_F = 0, INIT_G = 0, INIT_H = 0; \
    parameter IS_WCLK_INVERTED = 0; \
    half lower (.WCLK(WCLK), .WE(WE), .ADDRA(ADDRA), .ADDRB(ADDRB), .ADDRC(ADDRC), .ADDRD(ADDRD), \
                .DIA(DIA), .DIB(DIB), .DIC(DIC), .DID(DID), .DOA(DOA), .DOB(DOB), .DOC(DOC), .DOD(DOD)); \
    half upper (.WCLK(WCLK), .WE(WE), .ADDRA(ADDRE), .ADDRB(ADDRF), .ADDRC(ADDRG), .ADDRD(ADDRH), \
                .DIA(DIE), .DIB(DIF), .DIC(DIG), .DID(DIH), .DOA(DOE), .DOB(DOF), .DOC(DOG), .DOD(DOH)); \
  endmodule

`EIGHT_PORTS(RAM32M16, RAM32M, 5, 2)
`EIGHT_PORTS(RAM64M8, RAM64M, 6, 1)

// `bytes` are those of one side's data.
`define BLOCK_RAM(name, older, address_bits, bytes) \
  module name ( \
      input CLKARDCLK, CLKBWRCLK, ENARDEN, ENBWREN, REGCEAREGCE, REGCEB, ADDRENA, ADDRENB, SLEEP, \
      input RSTRAMARSTRAM, RSTRAMB, RSTREGARSTREG, RSTREGB, \
      input [address_bits-1:0] ADDRARDADDR, ADDRBWRADDR, input [bytes-1:0] WEA, input [2*bytes-1:0] WEBWE, \
      input [8*bytes-1:0] DINADIN, DINBDIN, input [bytes-1:0] DINPADINP, DINPBDINP, \
      output [8*bytes-1:0] DOUTADOUT, DOUTBDOUT, output [bytes-1:0] DOUTPADOUTP, DOUTPBDOUTP \
  ); \
    parameter DOA_REG = 1, DOB_REG = 1, READ_WIDTH_A = 0, READ_WIDTH_B = 0, WRITE_WIDTH_A = 0, WRITE_WIDTH_B = 0; \
    parameter INIT_A = 0, INIT_B = 0, SRVAL_A = 0, SRVAL_B = 0, WRITE_MODE_A = 0, WRITE_MODE_B = 0; \
    parameter RSTREG_PRIORITY_A = 0, RSTREG_PRIORITY_B = 0, CLOCK_DOMAINS = 0, SIM_COLLISION_CHECK = 0; \
    older #(.DOA_REG(DOA_REG), .DOB_REG(DOB_REG)) timed ( \
        .CLKARDCLK(CLKARDCLK), .CLKBWRCLK(CLKBWRCLK), .REGCEAREGCE(REGCEAREGCE), .REGCEB(REGCEB), \
        .RSTREGARSTREG(RSTREGARSTREG), .RSTREGB(RSTREGB), .WEA(WEA), .WEBWE(WEBWE), \
        .ADDRARDADDR(ADDRARDADDR), .ADDRBWRADDR(ADDRBWRADDR), \
        .DIADI(DINADIN), .DIBDI(DINBDIN), .DIPADIP(DINPADINP), .DIPBDIP(DINPBDINP), \
        .DOADO(DOUTADOUT), .DOBDO(DOUTBDOUT), .DOPADOP(DOUTPADOUTP), .DOPBDOP(DOUTPBDOUTP)); \
  endmodule

`BLOCK_RAM(RAMB18E2, RAMB18E1, 14, 2)
`BLOCK_RAM(RAMB36E2, RAMB36E1, 15, 4)

// Paths end at its inputs, and begin at its outputs. It is timed as flip-flops, which are quicker.
module URAM288_BASE (
    input CLK, SLEEP, EN_A, EN_B, RDB_WR_A, RDB_WR_B, RST_A, RST_B, OREG_CE_A, OREG_CE_B, OREG_ECC_CE_A, OREG_ECC_CE_B,
    input INJECT_SBITERR_A, INJECT_SBITERR_B, INJECT_DBITERR_A, INJECT_DBITERR_B,
    input [22:0] ADDR_A, ADDR_B, input [8:0] BWE_A, BWE_B, input [71:0] DIN_A, DIN_B, output [71:0] DOUT_A, DOUT_B
);
  parameter BWE_MODE_A = 0, BWE_MODE_B = 0, OREG_A = 0, OREG_B = 0;
  wire [189:0] given = {EN_A, EN_B, RDB_WR_A, RDB_WR_B, ADDR_A[11:0], ADDR_B[11:0], BWE_A, BWE_B, DIN_A, DIN_B};
  wire [189:0] held;
  FDRE timed[189:0] (.C(CLK), .CE(1'b1), .R(1'b0), .D(given), .Q(held));
  assign {DOUT_A, DOUT_B} = held[143:0];
endmodule

// It is timed as a DSP48E1 with the same registers.
module DSP48E2 (
    input CLK,
    input [29:0] A, ACIN, input [17:0] B, BCIN, input [47:0] C, PCIN, input [26:0] D,
    input [4:0] INMODE, input [3:0] ALUMODE, input [8:0] OPMODE, input [2:0] CARRYINSEL,
    input CARRYIN, CARRYCASCIN, MULTSIGNIN,
    input CEA1, CEA2, CEAD, CEALUMODE, CEB1, CEB2, CEC, CECARRYIN, CECTRL, CED, CEINMODE, CEM, CEP,
    input RSTA, RSTALLCARRYIN, RSTALUMODE, RSTB, RSTC, RSTCTRL, RSTD, RSTINMODE, RSTM, RSTP,
    output [47:0] P, PCOUT
);
  parameter ACASCREG = 0, ADREG = 0, ALUMODEREG = 0, AREG = 0, BCASCREG = 0, BREG = 0, CARRYINREG = 0, CREG = 0;
  parameter CARRYINSELREG = 0, DREG = 0, INMODEREG = 0, MREG = 0, OPMODEREG = 0, PREG = 0;
  parameter A_INPUT = 0, B_INPUT = 0, USE_MULT = 0, USE_SIMD = 0, AMULTSEL = 0, BMULTSEL = 0;
  DSP48E1 #(
      .AREG(AREG), .ACASCREG(ACASCREG), .BREG(BREG), .BCASCREG(BCASCREG), .CREG(CREG), .DREG(DREG), .ADREG(ADREG),
      .MREG(MREG), .PREG(PREG), .USE_DPORT(DREG ? "TRUE" : "FALSE")
  ) timed (.CLK(CLK), .A(A), .B(B), .C(C), .D(D[24:0]), .PCIN(PCIN), .P(P), .PCOUT(PCOUT));
endmodule

// One product and a sum: p = a * b + c, all signed. `p` follows `c` by one cycle, and `a` and `b` by three.
module xf_dsp (
    input  logic               clk,
    input  logic signed [26:0] a,  // on the 7-series, its value must fit 25 bits
    input  logic signed [17:0] b,
    input  logic signed [47:0] c,
    output logic signed [47:0] p
);
  xf_dsp_cell block (.clk, .a, .less(27'b0), .b, .c, .p);
endmodule

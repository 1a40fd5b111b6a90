// Tells which of every COUNT advances is the last.
//
// It counts down from COUNT - 2 to -1, so the sign is the answer, and nothing is compared.
module xf_shell_lap #(
    parameter int COUNT = 5
) (
    input  logic clk,
    input  logic rst_n,
    input  logic advance,
    output logic last
);
  localparam int BITS = $clog2(COUNT);

  logic [BITS:0] left;
  assign last = left[BITS];
  always_ff @(posedge clk)
    if (!rst_n || (advance && last)) left <= (BITS + 1)'(COUNT - 2);
    else if (advance) left <= left - 1'b1;
endmodule

// A memory that is written with its lanes along one axis, and read with them along another.
//
// Each lane has a bank. Row r of a matrix is turned by r lanes as it is written, so the elements of a column lie in
// different banks, and can be read at once, each at its own address. With three lanes:
//
//   address 0   a0 a1 a2
//           1   b2 b0 b1      column 1 is a1, b1 and c1: from the banks 1, 2 and 0
//           2   c1 c2 c0
//
// The writer comes to its next row after STRIDE beats, and the reader to its next column after RUN.
module xf_skewed_ram #(
    parameter int LANES = 3,      // numbers in a beat; at least 2, and they divide both axes
    parameter int BITS = 4,       // of a number
    parameter int DEPTH = 12,     // in beats
    parameter int STRIDE = 2,     // from a beat to the same beat of the next row
    parameter int RUN = 1,        // reads that take the same column
    parameter bit BLOCK = 0,      // as for xf_ram
    parameter bit ULTRA = 0,      // as for xf_ram
    parameter int BANK_BITS = 5,  // as for xf_ram
    localparam int ADDRESS_BITS = $clog2(DEPTH)
) (
    input  logic                    clk,
    input  logic                    rst_n,
    input  logic                    write,
    input  logic [ADDRESS_BITS-1:0] write_address,
    input  logic [  LANES*BITS-1:0] write_data,
    input  logic                    read,
    input  logic [ADDRESS_BITS-1:0] read_address,  // of the beat that holds the first lane's number
    output logic [  LANES*BITS-1:0] read_data      // 3 + BLOCK cycles later
);
  localparam int TURN_BITS = $clog2(LANES);

  wire row_ends, column_ends;
  wire [TURN_BITS-1:0] row, column, late_column;  // each modulo LANES
  wire [1:0] unused_lasts;
  xf_last #(.COUNT(STRIDE)) in_row (.clk, .rst_n, .advance(write), .last(row_ends));
  xf_last #(.COUNT(RUN)) in_column (.clk, .rst_n, .advance(read), .last(column_ends));
  xf_step_counter #(.COUNT(LANES)) rows (
      .clk, .rst_n, .advance(write && row_ends), .count(row), .last(unused_lasts[0]));
  xf_step_counter #(.COUNT(LANES)) columns (
      .clk, .rst_n, .advance(read && column_ends), .count(column), .last(unused_lasts[1]));
  xf_delay #(.WIDTH(TURN_BITS), .CYCLES(2 + int'(BLOCK))) lag (.clk, .early(column), .late(late_column));

  // A write is a cycle late, and so is a read, so they keep their order.
  logic late_write;
  logic [ADDRESS_BITS-1:0] late_address;
  always_ff @(posedge clk) begin
    late_write <= write;
    late_address <= write_address;
  end

  wire [LANES*BITS-1:0] turned, found;
  xf_rotate #(.LANES(LANES), .BITS(BITS), .UP(1)) skew (.clk, .lanes(write_data), .by(row), .rotated(turned));
  xf_rotate #(.LANES(LANES), .BITS(BITS), .UP(0)) unskew (.clk, .lanes(found), .by(late_column), .rotated(read_data));

  for (genvar bank = 0; bank < LANES; bank++) begin : g_bank
    // For each column, how far this bank's number lies behind the first lane's.
    wire [ADDRESS_BITS-1:0] offsets[2**TURN_BITS];
    for (genvar turn = 0; turn < 2 ** TURN_BITS; turn++) begin : g_offset
      assign offsets[turn] = ADDRESS_BITS'((bank + 2 * LANES - turn) % LANES * STRIDE);
    end

    logic [ADDRESS_BITS-1:0] own_address;
    always_ff @(posedge clk) own_address <= read_address + offsets[column];
    xf_ram #(.DEPTH(DEPTH), .WIDTH(BITS), .BLOCK(BLOCK), .ULTRA(ULTRA), .BANK_BITS(BANK_BITS)) ram (
        .clk,
        .write(late_write), .write_address(late_address), .write_data(turned[bank*BITS+:BITS]),
        .read(1'b1), .read_address(own_address), .read_data(found[bank*BITS+:BITS])
    );
  end

`ifndef SYNTHESIS
  xf_require #(LANES >= 2 && DEPTH % (LANES * STRIDE) == 0, "it holds whole groups of LANES rows") legal_depth ();
`endif
endmodule

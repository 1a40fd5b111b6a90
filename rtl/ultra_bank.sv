// One bank of an xf_ram in UltraRAM. As in block RAM, a word appears a cycle after its address, and stays until the
// next read.
//
// A cell's row of 72 bits is too wide for most words, so it has slots for up to four, which are written by their bytes.
// Words of 16 bits lie four to a row, and one cell holds 16,384 of them. Rows of over 72 bits have cells side by side.
module xf_ultra_bank #(
    parameter int ADDRESS = 14,  // bits; those beyond a cell's twelve choose the slot
    parameter int WIDTH = 16     // of a word
) (
    input  logic               clk,
    input  logic               write,
    input  logic [ADDRESS-1:0] write_address,
    input  logic [  WIDTH-1:0] write_data,
    input  logic               read,
    input  logic [ADDRESS-1:0] read_address,
    output logic [  WIDTH-1:0] read_data
);
  localparam int SLOTS = ADDRESS > 12 ? 1 << (ADDRESS - 12) : 1;
  localparam int SLOT_BYTES = (WIDTH + 7) / 8;
  localparam int CELLS = (SLOTS * SLOT_BYTES + 8) / 9;

  logic [1:0] write_slot, read_slot, fetched_slot;
  logic [11:0] write_row, read_row;
  assign {write_slot, write_row} = 14'(write_address);
  assign {read_slot, read_row} = 14'(read_address);
  always_ff @(posedge clk) if (read) fetched_slot <= read_slot;

  // The word goes to every slot, and the enables of the bytes choose.
  wire [72*CELLS-1:0] written = (72 * CELLS)'({SLOTS{(8 * SLOT_BYTES)'(write_data)}});
  wire [9*CELLS-1:0] bytes;
  for (genvar lane = 0; lane < 9 * CELLS; lane++) begin : g_byte
    assign bytes[lane] = lane < SLOTS * SLOT_BYTES && write_slot == 2'(lane / SLOT_BYTES);
  end

  /* verilator lint_off UNUSEDSIGNAL */
  wire [72*CELLS-1:0] fetched;
  /* verilator lint_on UNUSEDSIGNAL */
  for (genvar number = 0; number < CELLS; number++) begin : g_cell
    wire [71:0] unused_row;
    xf_ultra_cell #(.HELD(0)) memory (
        .clk, .enable({read, write}), .write(2'b01),
        .addresses({read_row, write_row}),
        .bytes({9'b0, bytes[9*number+:9]}), .write_data({72'b0, written[72*number+:72]}),
        .read_data({fetched[72*number+:72], unused_row})
    );
  end

  wire [WIDTH-1:0] slots[4];
  for (genvar slot = 0; slot < 4; slot++) begin : g_slot
    assign slots[slot] = fetched[8*SLOT_BYTES*(slot%SLOTS)+:WIDTH];
  end
  assign read_data = slots[SLOTS == 1 ? 2'd0 : fetched_slot];

`ifndef SYNTHESIS
  xf_require #(ADDRESS <= 14, "a row has at most four slots") legal_address ();
`endif
endmodule

// Holds a whole map, and sweeps over it again and again. A sweep reads one word for each output pixel: the same
// channels, under the same tap of each window.
//
// The map is taken in first, and then read. A sequencer says in each step how far the address jumps, and whether the
// tap lies in the padding. For a window of 3 with a padding of 1 over the words a b c d, the three sweeps are
//
//   - a b c      a b c d      b c d -
module xf_sweep #(
    parameter int WIDTH = 8,      // of a word, which is a beat of the input
    parameter int WORDS = 4,      // in the map
    parameter bit BLOCK = 0,      // as for xf_ram
    parameter int BANK_BITS = 6,  // likewise
    parameter int LOADS = 256,    // likewise
    parameter int FIRST = 3,      // the address of the first step, which may lie in the padding
    // As for xf_sequencer. Its word has the fields of `control`, below.
    parameter int LOOPS = 1,
    parameter int MARKS = 2,
    parameter int RULES = 1,
    parameter bit AHEAD = 0,
    parameter logic [64*MARKS-1:0] PLACES = {32'd1, 32'd2, 32'd0, 32'd6},
    parameter logic [2*MARKS*RULES-1:0] CONDITIONS = 4'b0110,
    localparam int ADDRESS_BITS = WORDS > 1 ? $clog2(WORDS) : 1,
    localparam int CONTROL_BITS = ADDRESS_BITS + 5 + WIDTH,
    parameter logic [RULES*CONTROL_BITS-1:0] COLUMNS = '1
) (
    input  logic             clk,
    input  logic             rst_n,
    input  logic [WIDTH-1:0] s_data,
    input  logic             s_valid,
    output logic             s_ready,
    output logic             whole,        // the map has come
    input  logic             step,         // only if it has
    // Of the present step.
    output logic             opens_sweep,
    output logic             opens_sums,   // its sweep is the first for some outputs
    output logic             closes_sums,  // it is their last
    output logic [WIDTH-1:0] x             // 1 + BLOCK cycles after its step
);
  wire [CONTROL_BITS-1:0] control;
  wire [ADDRESS_BITS-1:0] jump;
  wire [WIDTH-1:0] fill;
  wire padded, ends_frame;
  assign {fill, ends_frame, closes_sums, opens_sums, opens_sweep, padded, jump} = control;
  xf_sequencer #(
      .LOOPS(LOOPS), .MARKS(MARKS), .RULES(RULES), .WIDTH(CONTROL_BITS),
      .PLACES(PLACES), .CONDITIONS(CONDITIONS), .COLUMNS(COLUMNS), .AHEAD(AHEAD)
  ) loops (.clk, .rst_n, .step, .control);

  assign s_ready = !whole;
  wire write = s_valid && s_ready;

  logic [ADDRESS_BITS-1:0] write_address, read_address;
  logic last_word;
  xf_step_counter #(.COUNT(WORDS)) writes (.clk, .rst_n, .advance(write), .count(write_address), .last(last_word));

  always_ff @(posedge clk) begin
    if (write && last_word) whole <= 1'b1;
    if (step && ends_frame) whole <= 1'b0;
    if (step) read_address <= read_address + jump;
    if (!rst_n) begin
      whole <= 1'b0;
      read_address <= ADDRESS_BITS'(FIRST);
    end
  end

  wire [WIDTH-1:0] stored, late_fill;
  wire late_padded;
  xf_ram #(.DEPTH(WORDS), .WIDTH(WIDTH), .BLOCK(BLOCK), .BANK_BITS(BANK_BITS), .LOADS(LOADS)) map (
      .clk,
      .write, .write_address, .write_data(s_data),
      .read(1'b1), .read_address, .read_data(stored)
  );
  xf_delay #(.WIDTH(WIDTH + 1), .CYCLES(1 + int'(BLOCK))) padding (
      .clk, .early({fill, padded}), .late({late_fill, late_padded}));
  assign x = late_padded ? late_fill : stored;

`ifndef SYNTHESIS
  xf_assert #("only a whole map is read") map_is_whole (.clk, .rst_n, .holds(!step || whole));
`endif
endmodule

// The memory of a ring: it is written in order, round and round, and read at any address. xf_gather has an example.
//
// In LUTs, `show` brings the addressed word to `data`. In block RAM, `fetch` reads it, and a later `show` brings it.
module xf_ring_memory #(
    parameter int WIDTH = 8,      // of a word
    parameter int BANK_BITS = 3,  // a bank has 2**BANK_BITS words
    parameter int BANKS = 3,      // in the ring
    parameter bit BLOCK = 0,      // the banks are block RAM, not LUTs
    parameter int ULTRA_BITS = 0, // with BLOCK: the ring lies in UltraRAM, in parts of 2**ULTRA_BITS words
    parameter int START = 0,      // the address of the first word after a reset
    parameter int LOADS = 256,    // as for xf_register and xf_ram
    localparam int DEPTH = BANKS << BANK_BITS,
    localparam int ADDRESS = $clog2(DEPTH)
) (
    input  logic               clk,
    input  logic               rst_n,
    input  logic               write,
    input  logic [  WIDTH-1:0] write_data,
    input  logic               fetch,
    input  logic [ADDRESS-1:0] address,
    input  logic               show,
    input  logic               padded,  // with `show`: bring `fill` in place of the word
    input  logic [  WIDTH-1:0] fill,
    output logic [  WIDTH-1:0] data
);
  // A part is a memory with its own output register. A multiplexer straight behind block RAM would be too slow,
  // so there each bank is a part. In LUTs the whole ring is one. UltraRAM is deeper, so its last part may be half used.
  localparam bit ULTRA = ULTRA_BITS > 0;
  localparam int CELL_BITS = ULTRA ? ULTRA_BITS : BANK_BITS;
  localparam int LOW = BLOCK && CELL_BITS < ADDRESS ? CELL_BITS : ADDRESS;  // bits of an address within a part
  localparam int PARTS = ((DEPTH - 1) >> LOW) + 1;
  localparam int PART_DEPTH = PARTS > 1 ? 1 << LOW : DEPTH;
  localparam int HIGH = PARTS > 1 ? $clog2(PARTS) : 1;  // bits in the number of a part
  localparam logic [ADDRESS-1:0] LAST = ADDRESS'(DEPTH - 1);
  localparam bit WRAPS_ITSELF = DEPTH == (1 << ADDRESS);

  logic [ADDRESS-1:0] tail;  // where the next word is written
  wire [HIGH-1:0] tail_part = HIGH'(tail >> LOW);

  // No address below LAST has all of its ones, so its zeros need not be compared.
  wire wraps = !WRAPS_ITSELF && write && (tail & LAST) == LAST;

  wire unused_mark;
  xf_tally #(.BITS(ADDRESS), .BINARY(1), .FIRST(START)) writes (
      .clk, .rst_n, .restart(wraps), .advance(write), .code(tail), .reached(unused_mark));

  logic [HIGH-1:0] fetched_part, shown_part;
  always_ff @(posedge clk) begin
    if (fetch) fetched_part <= HIGH'(address >> LOW);
    if (show) shown_part <= fetched_part;
  end

  wire [WIDTH-1:0] words[PARTS];
  for (genvar part = 0; part < PARTS; part++) begin : g_part
    wire [WIDTH-1:0] word;
    xf_ram #(.DEPTH(PART_DEPTH), .WIDTH(WIDTH), .BLOCK(BLOCK), .ULTRA(ULTRA), .REGISTERED(0), .LOADS(LOADS)) ram (
        .clk,
        .write(write && tail_part == HIGH'(part)), .write_address(tail[LOW-1:0]), .write_data,
        .read(fetch), .read_address(address[LOW-1:0]), .read_data(word)
    );
    xf_register #(.WIDTH(WIDTH), .LOADS(LOADS)) shown (
        .clk, .enable(show), .next(padded ? fill : word), .word(words[part]));
  end

  assign data = words[PARTS == 1 ? '0 : shown_part];

`ifndef SYNTHESIS
  xf_require #(START >= 0 && START < DEPTH, "START is an address of the ring") legal_start ();
`endif
endmodule

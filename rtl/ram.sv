// A memory with one write port and one read port, in LUTs, block RAM or UltraRAM.
// A word appears BLOCK + REGISTERED cycles after its address, counting only cycles in which `read` is high.
//
// It is cut into banks that each have the depth of a cell, so that synthesis does not choose a dearer shape.
// In block RAM, 1,500 words of 36 bits are three banks of 512, with one cell each.
module xf_ram #(
    parameter int DEPTH = 32,  // in words
    parameter int WIDTH = 6,   // of a word
    // Block RAM, not LUTs. A word that is read while it is written is then undefined; in LUTs it is the old one.
    parameter bit BLOCK = 0,
    parameter bit ULTRA = 0,  // with BLOCK: UltraRAM takes the place of block RAM, cycle for cycle
    parameter bit REGISTERED = 1,  // there is an output register; block RAM is slow without
    // A bank has 2**BANK_BITS words. The compiler chooses the cell; by default it is the deepest.
    parameter int BANK_BITS = BLOCK ? 14 : 6,
    parameter int LOADS = 256,  // the most LUTs on one copy of the read address, and flip-flops on one of `read`
    localparam int ADDRESS = DEPTH > 1 ? $clog2(DEPTH) : 1
) (
    input  logic               clk,
    input  logic               write,
    input  logic [ADDRESS-1:0] write_address,
    input  logic [  WIDTH-1:0] write_data,
    /* verilator lint_off UNUSEDSIGNAL */
    input  logic               read,
    /* verilator lint_on UNUSEDSIGNAL */
    input  logic [ADDRESS-1:0] read_address,
    output logic [  WIDTH-1:0] read_data
);
  localparam int LOW = BANK_BITS < ADDRESS ? BANK_BITS : ADDRESS;  // bits of an address within a bank
  localparam int BANKS = ((DEPTH - 1) >> LOW) + 1;
  localparam int HIGH = BANKS > 1 ? ADDRESS - LOW : 1;             // bits in the number of a bank

  // Vivado refuses a variable of over 1,000,000 bits, so a larger bank is several memories side by side.
  // Every shape of cell has a width that divides 72, so a cut at a multiple of that wastes none.
  localparam int MOST = 1_000_000 >> LOW;
  localparam int BLOCK_PART = (WIDTH <= MOST || MOST < 72) ? MOST : MOST - MOST % 72;

  // In LUTs a wide bank is cut too, so that its parts can have different copies of the read address. There the width
  // of every cell divides 42. A LUT reads one bit of 64 words, or two bits of 32.
  localparam int BITS_A_COPY = LOW <= 5 ? 2 * LOADS : LOADS;
  localparam int LUT_PART = WIDTH <= BITS_A_COPY ? WIDTH : (BITS_A_COPY < 42 ? 42 : BITS_A_COPY - BITS_A_COPY % 42);
  localparam int PART_WIDTH = ULTRA ? WIDTH : (BLOCK ? BLOCK_PART : LUT_PART);
  localparam int PARTS = (WIDTH + PART_WIDTH - 1) / PART_WIDTH;
  localparam int PARTS_A_COPY = PART_WIDTH < BITS_A_COPY ? BITS_A_COPY / PART_WIDTH : 1;
  localparam int COPIES = BLOCK ? 1 : (BANKS * PARTS + PARTS_A_COPY - 1) / PARTS_A_COPY;

  wire [COPIES*LOW-1:0] read_addresses;
  xf_repeater #(.WIDTH(LOW), .COPIES(COPIES)) repeater (.original(read_address[LOW-1:0]), .copies(read_addresses));

  wire [HIGH-1:0] write_bank = HIGH'(write_address >> LOW);
  wire [HIGH-1:0] read_bank = HIGH'(read_address >> LOW);
  wire [WIDTH-1:0] words[BANKS];

  for (genvar bank = 0; bank < BANKS; bank++) begin : g_bank
    wire chosen = write && write_bank == HIGH'(bank);
    wire [WIDTH-1:0] word;
    assign words[bank] = word;

    for (genvar first = 0; first < WIDTH; first += PART_WIDTH) begin : g_part
      localparam int BITS = WIDTH - first < PART_WIDTH ? WIDTH - first : PART_WIDTH;
      if (ULTRA) begin : g_ultra
        logic [BITS-1:0] fetched, held;
        xf_ultra_bank #(.ADDRESS(LOW), .WIDTH(BITS)) cells (
            .clk,
            .write(chosen), .write_address(write_address[LOW-1:0]), .write_data,
            .read, .read_address(read_addresses), .read_data(fetched)
        );
        always_ff @(posedge clk) if (read) held <= fetched;
        assign word = REGISTERED ? held : fetched;
      end else if (BLOCK) begin : g_block
        (* ram_style = "block", no_rw_check *) logic [BITS-1:0] memory[1<<LOW];
        logic [BITS-1:0] fetched, held;
        always_ff @(posedge clk) begin
          if (chosen) memory[write_address[LOW-1:0]] <= write_data[first+:BITS];
          if (read) fetched <= memory[read_addresses];
          if (read) held <= fetched;
        end
        assign word[first+:BITS] = REGISTERED ? held : fetched;
      end else begin : g_luts
        localparam int COPY = (bank * PARTS + first / PART_WIDTH) / PARTS_A_COPY;
        (* ram_style = "distributed" *) logic [BITS-1:0] memory[1<<LOW];
        always_ff @(posedge clk) if (chosen) memory[write_address[LOW-1:0]] <= write_data[first+:BITS];
        assign word[first+:BITS] = memory[read_addresses[COPY*LOW+:LOW]];
      end
    end
  end

  if (BLOCK) begin : g_late_choice
    // The bank's number passes as many registers as its word.
    logic [HIGH-1:0] fetched, held;
    always_ff @(posedge clk)
      if (read) begin
        fetched <= read_bank;
        held <= fetched;
      end
    wire [HIGH-1:0] shown_bank = REGISTERED ? held : fetched;
    assign read_data = words[BANKS == 1 ? '0 : shown_bank];
  end else if (REGISTERED) begin : g_registered
    wire [WIDTH-1:0] found = words[BANKS == 1 ? '0 : read_bank];
    xf_register #(.WIDTH(WIDTH), .LOADS(LOADS)) output_register (.clk, .enable(read), .next(found), .word(read_data));
  end else begin : g_direct
    assign read_data = words[BANKS == 1 ? '0 : read_bank];
  end

`ifndef SYNTHESIS
  xf_require #(DEPTH >= 1 && WIDTH >= 1, "DEPTH and WIDTH are at least 1") legal_size ();
  xf_require #(BLOCK || !ULTRA, "ULTRA goes with BLOCK") legal_cells ();
`endif
endmodule

// A table in LUT RAM or block RAM, which xf_loader fills. Each of its READERS has its own columns and its own address.
//
// No row is gathered for writing. Each word of a row has a memory of its own, 32 bits wide, which the loader's word
// goes straight into. With two readers of 40 bits, a row is four words: 32 and 8 bits of the first, and then of the second.
//
// `data` follows `address` by 1 + BLOCK + COPIED cycles. A table of one row is only registers, and takes none.
module xf_loaded_table #(
    parameter int DEPTH = 100,         // rows
    parameter int WIDTH = 40,          // columns of one reader
    parameter int READERS = 2,         // side by side, the first lowest
    parameter bit BLOCK = 0,           // block RAM, not LUTs
    parameter bit COPIED = 1,          // each memory first takes the address into a register of its own
    parameter int BANK_BITS = 6,       // of a memory of 32 bits, as for xf_ram
    parameter int LAST_BANK_BITS = 6,  // and of the one that holds a reader's last bits
    localparam int ADDRESS_BITS = DEPTH > 1 ? $clog2(DEPTH) : 1
) (
    input  logic                            clk,
    input  logic [                    34:0] s_load,
    output logic [                    34:0] m_load,
    input  logic [READERS*ADDRESS_BITS-1:0] address,
    output logic [       READERS*WIDTH-1:0] data
);
  localparam int WORDS = (WIDTH + 31) / 32;  // of one reader
  localparam int ROW_WORDS = READERS * WORDS;
  localparam int PLACE_BITS = ROW_WORDS > 1 ? $clog2(ROW_WORDS) : 1;

  logic claiming;
  logic [ADDRESS_BITS-1:0] claimed_row;
  logic [PLACE_BITS-1:0] claimed_place;
  xf_load_tap #(.DEPTH(DEPTH), .ROW_WORDS(ROW_WORDS)) tap (
      .clk, .s_load, .m_load, .write(claiming), .row(claimed_row), .place(claimed_place));

  // These are in step with the word in m_load.
  logic writing;
  logic [ADDRESS_BITS-1:0] row;
  logic [PLACE_BITS-1:0] place;
  always_ff @(posedge clk) begin
    writing <= claiming;
    row <= claimed_row;
    place <= claimed_place;
  end

  for (genvar number = 0; number < ROW_WORDS; number++) begin : g_word
    localparam int READER = number / WORDS;
    localparam bit LAST = number % WORDS == WORDS - 1;
    localparam int FIRST = 32 * (number % WORDS);  // of the reader's columns
    localparam int BITS = LAST ? WIDTH - FIRST : 32;

    wire write = writing && place == PLACE_BITS'(number);
    wire [ADDRESS_BITS-1:0] wanted = address[READER*ADDRESS_BITS+:ADDRESS_BITS];
    logic [BITS-1:0] word;
    assign data[READER*WIDTH+FIRST+:BITS] = word;

    if (DEPTH == 1) begin : g_register
      wire unused = &{row, wanted};
      always_ff @(posedge clk) if (write) word <= m_load[BITS-1:0];
    end else begin : g_memory
      logic [ADDRESS_BITS-1:0] read_address;
      if (COPIED) begin : g_copied
        (* keep *) always_ff @(posedge clk) read_address <= wanted;
      end else begin : g_shared
        assign read_address = wanted;
      end
      xf_ram #(.DEPTH(DEPTH), .WIDTH(BITS), .BLOCK(BLOCK), .BANK_BITS(LAST ? LAST_BANK_BITS : BANK_BITS)) ram (
          .clk,
          .write, .write_address(row), .write_data(m_load[BITS-1:0]),
          .read(1'b1), .read_address, .read_data(word)
      );
    end
  end

`ifndef SYNTHESIS
  xf_require #(DEPTH >= 1 && WIDTH >= 1 && READERS >= 1, "DEPTH, WIDTH and READERS are at least 1") legal_size ();
`endif
endmodule

// A queue in a ring of memories, with an output register. A beat takes two cycles to pass, or three in block RAM.
//
//   push -> memory -> (block RAM's own register) -> output register of each bank -> choice of bank -> m_data
//                   fetch                         show
//
// It has no `ready` for its writer, who keeps count. One word must stay free, as equal pointers mean an empty ring.
module xf_memory_queue #(
    parameter int WIDTH = 8,      // of a beat
    parameter int BANK_BITS = 3,  // a bank has 2**BANK_BITS words
    parameter int BANKS = 1,      // in the ring
    parameter bit BLOCK = 0,      // the banks are block RAM, not LUTs
    parameter bit ULTRA = 0,      // as for xf_ram
    parameter int LOADS = 256     // as for xf_register and xf_ram
) (
    input  logic             clk,
    input  logic             rst_n,
    input  logic             push,
    input  logic [WIDTH-1:0] push_data,
    output logic [WIDTH-1:0] m_data,
    output logic             m_valid,
    input  logic             m_ready
);
  localparam int WORDS = BANKS << BANK_BITS;
  localparam int BITS = $clog2(WORDS);
  localparam int CHOICE = BANKS > 1 ? $clog2(BANKS) : 1;  // bits in the number of a bank
  localparam logic [BITS-1:0] LAST = BITS'(WORDS - 1);
  localparam bit WRAPS_ITSELF = WORDS == (1 << BITS);

  logic [BITS-1:0] head;  // the address of the oldest beat in the memory
  logic [BITS-1:0] tail;  // where the next beat is written
  wire [CHOICE-1:0] head_bank = CHOICE'(head >> BANK_BITS);
  wire [CHOICE-1:0] tail_bank = CHOICE'(tail >> BANK_BITS);

  logic fetched;  // block RAM's own register holds a beat
  logic [CHOICE-1:0] fetched_bank, shown_bank;

  wire empty;
  xf_equal #(.BITS(BITS)) comparison (.a(head), .b(tail), .equal(empty));

  wire filled = !empty;
  wire show = !m_valid || m_ready;
  wire fetch = show || (BLOCK && !fetched);

  // A pop is `filled && fetch`. It has its own copy of `m_valid`, so as to be one LUT from `m_ready`.
  wire also_valid;
  xf_apart apart (.original(m_valid), .copies(also_valid));
  wire pop = filled && (m_ready || !also_valid || (BLOCK && !fetched));

  // No address below LAST has all of its ones, so its zeros need not be compared.
  wire tail_wraps = !WRAPS_ITSELF && push && (tail & LAST) == LAST;
  wire head_wraps = !WRAPS_ITSELF && pop && (head & LAST) == LAST;

  // A ring that fills its addresses may go through them in any order.
  localparam bit BINARY = !WRAPS_ITSELF || BITS > 6;
  wire [1:0] unused_marks;
  xf_tally #(.BITS(BITS), .BINARY(BINARY)) pushes (
      .clk, .rst_n, .restart(tail_wraps), .advance(push), .code(tail), .reached(unused_marks[0]));
  xf_tally #(.BITS(BITS), .BINARY(BINARY)) pops (
      .clk, .rst_n, .restart(head_wraps), .advance(pop), .code(head), .reached(unused_marks[1]));

  always_ff @(posedge clk) begin
    if (fetch) begin
      fetched <= filled;
      fetched_bank <= head_bank;
    end
    if (show) begin
      m_valid <= BLOCK ? fetched : filled;
      shown_bank <= BLOCK ? fetched_bank : head_bank;
    end
    if (!rst_n) begin
      fetched <= 1'b0;
      m_valid <= 1'b0;
    end
  end

  wire [WIDTH-1:0] words[BANKS];
  wire [BANKS*WIDTH-1:0] read, shown;  // of every bank
  xf_register #(.WIDTH(BANKS * WIDTH), .LOADS(LOADS)) outputs (.clk, .enable(show), .next(read), .word(shown));

  for (genvar bank = 0; bank < BANKS; bank++) begin : g_bank
    xf_ram #(
        .DEPTH(1 << BANK_BITS),
        .WIDTH(WIDTH),
        .BLOCK(BLOCK),
        .ULTRA(ULTRA),
        .REGISTERED(0),
        .LOADS(LOADS)
    ) ram (
        .clk,
        .write(push && tail_bank == CHOICE'(bank)),
        .write_address(tail[BANK_BITS-1:0]),
        .write_data(push_data),
        .read(fetch),
        .read_address(head[BANK_BITS-1:0]),
        .read_data(read[bank*WIDTH+:WIDTH])
    );
    assign words[bank] = shown[bank*WIDTH+:WIDTH];
  end

  assign m_data = words[BANKS == 1 ? '0 : shown_bank];

`ifndef SYNTHESIS
  wire [$clog2(WORDS)-1:0] unused_held;
  xf_assert_balance #(.MOST(WORDS - 1)) words_held (.clk, .rst_n, .opens(push), .closes(pop), .open(unused_held));
  xf_assert_held #(.WIDTH(WIDTH)) offer (.clk, .rst_n, .data(m_data), .valid(m_valid), .ready(m_ready));
`endif
endmodule

// A line of words that moves only on `advance`. `late`, a register, is the word that came LENGTH advances ago.
module xf_delay_line #(
    parameter int WIDTH = 4,      // of a word
    parameter int LENGTH = 70,    // in words
    parameter bit BLOCK = 0,      // block RAM, unless the line is shorter than one of xf_lut_line's memories
    parameter bit ULTRA = 0,      // as for xf_ram
    parameter int BANK_BITS = 9,  // of that block RAM, as for xf_ram
    parameter int LOADS = 256     // the most cells on one copy of `advance`
) (
    input  logic             clk,
    input  logic             rst_n,
    input  logic             advance,
    input  logic [WIDTH-1:0] early,
    output logic [WIDTH-1:0] late
);
  localparam int MEMORY_LENGTH = 65;
  localparam int MEMORIES = LENGTH / MEMORY_LENGTH;

  if (BLOCK && MEMORIES > 0) begin : g_block
    // Block RAM may not read a word while it writes it, so the writing stays one address behind the reading.
    logic [$clog2(LENGTH-1)-1:0] head, tail;
    logic unused;
    xf_step_counter #(.COUNT(LENGTH - 1)) places (.clk, .rst_n, .advance, .count(head), .last(unused));
    always_ff @(posedge clk)
      if (!rst_n) tail <= $bits(tail)'(LENGTH - 2);
      else if (advance) tail <= head;
    xf_ram #(.DEPTH(LENGTH - 1), .WIDTH(WIDTH), .BLOCK(1), .ULTRA(ULTRA), .BANK_BITS(BANK_BITS)) ram (
        .clk,
        .write(advance), .write_address(tail), .write_data(early),
        .read(advance), .read_address(head), .read_data(late)
    );
  end else begin : g_luts
    // For each bit of a word, a memory is a LUT and a flip-flop, and the remainder is at most three cells.
    localparam int REST = LENGTH % MEMORY_LENGTH;
    localparam int CELLS = 2 * MEMORIES + (REST < 3 ? REST : 3);
    localparam int PIECE_WIDTH = CELLS < LOADS ? LOADS / CELLS : 1;
    localparam int PIECES = (WIDTH + PIECE_WIDTH - 1) / PIECE_WIDTH;

    wire [PIECES-1:0] advances;
    xf_repeater #(.COPIES(PIECES)) repeater (.original(advance), .copies(advances));

    for (genvar piece = 0; piece < PIECES; piece++) begin : g_piece
      localparam int FIRST = piece * WIDTH / PIECES;
      localparam int BITS = (piece + 1) * WIDTH / PIECES - FIRST;
      xf_lut_line #(.WIDTH(BITS), .LENGTH(LENGTH)) piece_line (
          .clk, .rst_n, .advance(advances[piece]), .early(early[FIRST+:BITS]), .late(late[FIRST+:BITS]));
    end
  end

`ifndef SYNTHESIS
  xf_require #(LENGTH >= 1, "LENGTH is at least 1") legal_length ();
`endif
endmodule

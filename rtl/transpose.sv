// Exchanges the axes of a frame: it stores a page, and reads its beats in another order.
// If the last axis moves, a beat of several lanes is itself taken apart, in an xf_skewed_ram.
module xf_transpose #(
    parameter int WIDTH = 8,      // of a beat
    parameter int BEATS = 6,      // in a page: the axes that move, and all after them
    parameter int PAGES = 2,      // that it holds
    parameter bit BLOCK = 0,      // the memory is block RAM, not LUTs
    parameter bit ULTRA = 0,      // as for xf_ram
    parameter int BANK_BITS = 5,  // of that memory, as for xf_ram
    parameter int LOOPS = 2,      // in which a page is read, as for xf_strides
    parameter logic [32*LOOPS-1:0] LENGTHS = {32'd3, 32'd2},  // of those loops, the innermost lowest
    parameter logic [32*LOOPS-1:0] STRIDES = {32'd1, 32'd3},  // of the same, in the page that came in
    parameter int SKEWED_LANES = 1,  // LANES of xf_skewed_ram, or 1 if beats stay whole
    parameter int SKEW_STRIDE = 1,   // its STRIDE
    parameter int SKEW_RUN = 1,      // its RUN
    parameter int DEPTH = 4,      // places in the queue of results
    parameter int LOADS = 256     // as for xf_register
) (
    input  logic             clk,
    input  logic             rst_n,
    input  logic [WIDTH-1:0] s_data,
    input  logic             s_valid,
    output logic             s_ready,
    output logic [WIDTH-1:0] m_data,
    output logic             m_valid,
    input  logic             m_ready
);
  localparam int ADDRESS_BITS = PAGES * BEATS > 1 ? $clog2(PAGES * BEATS) : 1;

  wire [ADDRESS_BITS-1:0] write_address, read_address;
  wire [WIDTH-1:0] result;
  wire write, step, filled, ripens, finished;
  wire unused = &{step, filled, ripens, finished};

  xf_pages #(
      .BEATS(BEATS),
      .PAGES(PAGES),
      .LOOPS(LOOPS),
      .LENGTHS(LENGTHS),
      .STRIDES(STRIDES),
      .PIPELINE((SKEWED_LANES > 1 ? 3 : 1) + int'(BLOCK)),
      .OUT_WIDTH(WIDTH),
      .DEPTH(DEPTH),
      .LOADS(LOADS)
  ) pages (.*);

  if (SKEWED_LANES > 1) begin : g_skewed
    xf_skewed_ram #(
        .LANES(SKEWED_LANES),
        .BITS(WIDTH / SKEWED_LANES),
        .DEPTH(PAGES * BEATS),
        .STRIDE(SKEW_STRIDE),
        .RUN(SKEW_RUN),
        .BLOCK(BLOCK),
        .ULTRA(ULTRA),
        .BANK_BITS(BANK_BITS)
    ) banks (
        .write_data(s_data), .read(step), .read_data(result), .*
    );
  end else begin : g_whole_beats
    xf_ram #(
        .DEPTH(PAGES * BEATS), .WIDTH(WIDTH), .BLOCK(BLOCK), .ULTRA(ULTRA), .BANK_BITS(BANK_BITS), .LOADS(LOADS)
    ) ram (
        .write_data(s_data), .read(1'b1), .read_data(result), .*
    );
  end
endmodule

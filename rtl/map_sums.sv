// Adds up PE outputs at every pixel of a map, and then gives them one value at a time, channel by channel.
//
// A step brings one pixel's share of each sum, and the pixels take turns. So the sums go round a delay line with a
// place for each pixel. In their last sweep they also go into a memory, from which they leave while the next grow.
// With 2 outputs at 3 pixels, the memory has the words a0 b0, a1 b1 and a2 b2, and gives a0 a1 a2 b0 b1 b2.
module xf_map_sums #(
    parameter int PE = 2,            // outputs
    parameter int PIXELS = 3,        // of the map
    parameter int SHARE_BITS = 6,    // of a share, which is signed
    parameter int SUM_BITS = 8,      // of a sum; at least as many
    parameter bit LINE_BLOCK = 0,    // the delay line is in block RAM
    parameter int LINE_BANK_BITS = 9,
    parameter bit BLOCK = 0,         // so is the memory
    parameter int BANK_BITS = 6,
    parameter int DEPTH = 4,         // of the queue behind it
    parameter int LOADS = 256        // as for xf_ram
) (
    input  logic                     clk,
    input  logic                     rst_n,
    input  logic                     claim,   // of the memory, before a last sweep; only if it is free
    output logic                     free,
    input  logic                     step,
    input  logic                     opens,   // the step is of a first sweep
    input  logic                     closes,  // of a last
    input  logic [PE*SHARE_BITS-1:0] shares,
    output logic [     SUM_BITS-1:0] m_data,
    output logic                     m_valid,
    input  logic                     m_ready
);
  localparam int PIXEL_BITS = PIXELS > 1 ? $clog2(PIXELS) : 1;
  localparam int LANE_BITS = PE > 1 ? $clog2(PE) : 1;
  localparam int READ_CYCLES = 1 + int'(BLOCK);

  wire [PE*SUM_BITS-1:0] earlier, sums;
  for (genvar pe = 0; pe < PE; pe++) begin : g_pe
    wire [SUM_BITS-1:0] share = SUM_BITS'($signed(shares[pe*SHARE_BITS+:SHARE_BITS]));
    wire [SUM_BITS-1:0] so_far = opens ? '0 : earlier[pe*SUM_BITS+:SUM_BITS];
    assign sums[pe*SUM_BITS+:SUM_BITS] = share + so_far;
  end
  xf_delay_line #(
      .WIDTH(PE * SUM_BITS), .LENGTH(PIXELS), .BLOCK(LINE_BLOCK), .BANK_BITS(LINE_BANK_BITS), .LOADS(LOADS)
  ) line (.clk, .rst_n, .advance(step), .early(sums), .late(earlier));

  // The memory is written, and then read, so one counter gives both addresses.
  logic ripe;  // it is being read
  logic room, last_pixel, last_lane;
  logic [PIXEL_BITS-1:0] pixel;
  logic [LANE_BITS-1:0] lane;
  wire write = step && closes;
  wire read = ripe && room;
  wire ends = last_pixel && last_lane;
  xf_step_counter #(.COUNT(PIXELS)) pixels (.clk, .rst_n, .advance(write || read), .count(pixel), .last(last_pixel));
  xf_step_counter #(.COUNT(PE)) lanes (.clk, .rst_n, .advance(read && last_pixel), .count(lane), .last(last_lane));

  wire [PE*SUM_BITS-1:0] word;
  xf_ram #(.DEPTH(PIXELS), .WIDTH(PE * SUM_BITS), .BLOCK(BLOCK), .BANK_BITS(BANK_BITS), .LOADS(LOADS)) finished (
      .clk,
      .write, .write_address(pixel), .write_data(sums),
      .read(1'b1), .read_address(pixel), .read_data(word)
  );

  wire [SUM_BITS-1:0] values[1<<LANE_BITS];
  for (genvar place = 0; place < 1 << LANE_BITS; place++) begin : g_value
    assign values[place] = word[place%PE*SUM_BITS+:SUM_BITS];
  end

  wire [LANE_BITS-1:0] late_lane;
  wire push, late_ends, m_last;
  xf_delay #(.WIDTH(LANE_BITS + 1), .CYCLES(READ_CYCLES)) choice (
      .clk, .early({ends, lane}), .late({late_ends, late_lane}));
  xf_pulse_delay #(.CYCLES(READ_CYCLES)) reading (.clk, .rst_n, .early(read), .late(push));
  xf_credit_fifo #(.WIDTH(SUM_BITS + 1), .DEPTH(DEPTH), .LOADS(LOADS)) results (
      .clk, .rst_n,
      .claim(read), .room,
      .push, .push_data({late_ends, values[late_lane]}),
      .m_data({m_last, m_data}), .m_valid, .m_ready
  );

  always_ff @(posedge clk) begin
    if (write && last_pixel) ripe <= 1'b1;
    if (read && ends) ripe <= 1'b0;
    if (claim) free <= 1'b0;
    if (m_valid && m_ready && m_last) free <= 1'b1;
    if (!rst_n) begin
      ripe <= 1'b0;
      free <= 1'b1;
    end
  end

`ifndef SYNTHESIS
  xf_require #(SHARE_BITS <= SUM_BITS, "a share is no wider than a sum") legal_widths ();
  xf_assert #("only a free memory is claimed") memory_is_free (.clk, .rst_n, .holds(!claim || free));
  xf_assert #("only a claimed memory is written") write_has_claim (.clk, .rst_n, .holds(!write || (!free && !ripe)));
`endif
endmodule

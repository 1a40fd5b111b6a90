// Takes the largest value, or the sum, of each tile of a map: one axis after another, the innermost first.
//
// Each stage merges a beat with the partial result of its tile, which it kept in a delay line, and passes the result
// on when the tile closes. Take tiles of 2 x 2 on rows of 6 pixels, with one beat a pixel. The first stage merges
// neighbours through a line of length 1, and passes on 3 beats a row. The second merges those with the row above,
// through a line of length 3.
//
// If a beat holds several pixels of one tile, a tree merges those before the first stage.
module xf_pool #(
    parameter int LANES = 2,             // numbers in a beat of results
    parameter int MERGED = 1,            // pixels that each tree merges
    parameter int CHANNELS = LANES,      // of such a pixel
    parameter logic [CHANNELS-1:0] FALLING = '0,  // as for xf_pool_tree
    parameter int IN_BITS = 3,           // of a number that comes in
    parameter int OUT_BITS = 3,          // of a result
    parameter logic [1:0] IN_KIND = 1,   // as for xf_recode
    parameter logic [1:0] OUT_KIND = 1,  // likewise
    parameter bit SUM = 0,               // the sum, rather than the largest
    parameter int STAGES = 1,            // axes along which a tile reaches
    // For each stage, the beats between two positions on its axis.
    parameter logic [32*STAGES-1:0] LENGTHS = 32'd3,
    // For each of those delay lines, the shape that it has in block RAM, as for xf_ram.
    parameter logic [32*STAGES-1:0] BANK_BITS = {STAGES{32'd9}},
    parameter logic [STAGES-1:0] ULTRA = '0,  // those that lie in UltraRAM instead
    parameter bit BLOCK = 0,             // long delay lines are block RAM, not LUTs
    parameter int DEPTH = 2,             // places in the queue of results
    parameter int LOADS = 256,           // as for xf_delay_line and xf_credit_fifo
    // The tags of each beat, as for xf_sequencer.
    parameter int LOOPS = 1,
    parameter int MARKS = 2,
    parameter int RULES = 1,
    parameter logic [64*MARKS-1:0] PLACES = {32'd1, 32'd2, 32'd0, 32'd6},
    parameter logic [2*MARKS*RULES-1:0] CONDITIONS = 4'b0110,
    parameter logic [RULES*(2*STAGES+LANES)-1:0] COLUMNS = '0,
    parameter bit AHEAD = 0
) (
    input  logic                            clk,
    input  logic                            rst_n,
    input  logic [MERGED*LANES*IN_BITS-1:0] s_data,
    input  logic                            s_valid,
    output logic                            s_ready,
    output logic [      LANES*OUT_BITS-1:0] m_data,
    output logic                            m_valid,
    input  logic                            m_ready
);
  localparam int WIDTH = LANES * OUT_BITS;
  localparam int COPIES = (WIDTH + LOADS - 1) / LOADS;  // of a tag that every bit reads

  // Where each kind of tag begins.
  localparam int OPENS = 0;           // for each stage: the beat opens a tile on that axis
  localparam int CLOSES = STAGES;     // for each stage: it closes one
  localparam int FALLS = 2 * STAGES;  // for each lane: the smallest is wanted, as its channel's meaning falls
  localparam int TAGS = FALLS + LANES;

  // What enters each stage, and what leaves the last.
  wire [(STAGES+1)*WIDTH-1:0] values;
  wire [(STAGES+1)*TAGS-1:0] tags;
  wire [STAGES:0] valid;
  wire unused = &tags[STAGES*TAGS+:TAGS];

  wire room, step, claim;
  wire [TAGS-1:0] offered;
  wire makes = &offered[CLOSES+:STAGES];  // the beat on offer closes its tile on every axis, and so makes a result
  xf_handshake handshake (.valid(s_valid), .claims(makes), .room, .ready(s_ready), .step, .claim);

  xf_sequencer #(
      .LOOPS(LOOPS),
      .MARKS(MARKS),
      .RULES(RULES),
      .WIDTH(TAGS),
      .PLACES(PLACES),
      .CONDITIONS(CONDITIONS),
      .COLUMNS(COLUMNS),
      .AHEAD(AHEAD)
  ) loops (
      .clk, .rst_n, .step, .control(offered)
  );

  wire [MERGED*WIDTH-1:0] pixels;
  xf_recode #(
      .LANES(MERGED * LANES),
      .IN_BITS(IN_BITS),
      .IN_KIND(IN_KIND),
      .OUT_BITS(OUT_BITS),
      .OUT_KIND(OUT_KIND)
  ) recode (
      .codes(s_data), .recoded(pixels)
  );

  localparam int PIXEL = CHANNELS * OUT_BITS;
  for (genvar tile = 0; tile < LANES / CHANNELS; tile++) begin : g_tile
    xf_pool_tree #(
        .PIXELS(MERGED),
        .CHANNELS(CHANNELS),
        .BITS(OUT_BITS),
        .SIGNED(OUT_KIND == 1),
        .SUM(SUM),
        .FALLING(FALLING)
    ) tree (
        .clk, .pixels(pixels[tile*MERGED*PIXEL+:MERGED*PIXEL]), .merged(values[tile*PIXEL+:PIXEL])
    );
  end
  xf_pulse_delay #(.CYCLES($clog2(MERGED))) steps (.clk, .rst_n, .early(step), .late(valid[0]));
  xf_delay #(.WIDTH(TAGS), .CYCLES($clog2(MERGED))) tagged_steps (.clk, .early(offered), .late(tags[0+:TAGS]));

  for (genvar stage = 0; stage < STAGES; stage++) begin : g_stage
    logic advance;
    logic [WIDTH-1:0] fresh;
    logic [TAGS-1:0] tag;
    always_ff @(posedge clk) begin
      advance <= rst_n && valid[stage];
      fresh <= values[stage*WIDTH+:WIDTH];
      tag <= tags[stage*TAGS+:TAGS];
    end

    logic [WIDTH-1:0] earlier;  // the tile's partial result; it is ignored by the beat that opens a tile
    wire [WIDTH-1:0] merged;
    wire [COPIES-1:0] openings;
    xf_repeater #(.COPIES(COPIES)) repeater (.original(tag[OPENS+stage]), .copies(openings));

    for (genvar lane = 0; lane < LANES; lane++) begin : g_lane
      wire opens = openings[lane*COPIES/LANES];
      wire [OUT_BITS-1:0] x = fresh[lane*OUT_BITS+:OUT_BITS];
      wire [OUT_BITS-1:0] y = earlier[lane*OUT_BITS+:OUT_BITS];
      if (SUM) begin : g_sum
        wire unused_carry;
        xf_carry #(.WIDTH(OUT_BITS)) adder (
            .propagate(opens ? x : x ^ y),
            .given(x),
            .carry_in(1'b0),
            .sum({unused_carry, merged[lane*OUT_BITS+:OUT_BITS]})
        );
      end else begin : g_max
        wire larger;
        xf_exceeds #(.BITS(OUT_BITS), .SIGNED(OUT_KIND == 1)) comparison (.a(x), .b(y), .larger);
        wire wins = opens || larger != tag[FALLS+lane];
        assign merged[lane*OUT_BITS+:OUT_BITS] = wins ? x : y;
      end
    end

    xf_delay_line #(
        .WIDTH(WIDTH),
        .LENGTH(LENGTHS[32*stage+:32]),
        .BLOCK(BLOCK),
        .ULTRA(ULTRA[stage]),
        .BANK_BITS(BANK_BITS[32*stage+:32]),
        .LOADS(LOADS)
    ) past (
        .clk, .rst_n, .advance, .early(merged), .late(earlier)
    );

    assign values[(stage+1)*WIDTH+:WIDTH] = merged;
    assign tags[(stage+1)*TAGS+:TAGS] = tag;
    assign valid[stage+1] = advance && tag[CLOSES+stage];
  end

  xf_credit_fifo #(.WIDTH(WIDTH), .DEPTH(DEPTH), .LOADS(LOADS)) results (
      .clk, .rst_n,
      .claim, .room,
      .push(valid[STAGES]), .push_data(values[STAGES*WIDTH+:WIDTH]),
      .m_data, .m_valid, .m_ready
  );

`ifndef SYNTHESIS
  xf_require #(STAGES >= 1, "STAGES is at least 1") legal_stages ();
`endif
endmodule

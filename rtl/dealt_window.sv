// Gives a whole window in every cycle, with no pause at the end of a row or of a frame.
//
// Each word that comes is dealt to the queues of the taps that will show it. A window takes one word from the queue of
// each tap that is not padding. Since those taps do not wait for each other, the last windows of a frame can leave while
// the first rows of the next come in, and they leave just as well if nothing comes.
//
// Most taps need no queue, because they show what another tap showed some windows ago. Those follow it through a delay
// line. For a padded kernel of three over the signal a b c d:
//
//   window                              0  1  2  3
//   tap 2 has a queue of b c d          b  c  d  .
//   tap 1 has a queue of a b c d        a  b  c  d
//   tap 0 follows tap 1, one behind     .  a  b  c
//
// The taps are the output's register. So there is no queue of whole windows, and results wait as words, each held once
// or twice. The writer may be CREDITS windows ahead of the reader; the compiler makes each queue deep enough for that.
module xf_dealt_window #(
    parameter int WIDTH = 4,    // of a word
    parameter int TAPS = 3,     // words in a window
    parameter int SHARE = 1,    // words that come for each window
    parameter int CREDITS = 4,  // shares that it holds
    // For each tap, the one that it follows. That is itself if it has a queue.
    parameter logic [32*TAPS-1:0] LEADERS = {32'd2, 32'd1, 32'd1},
    // For each tap, the words in its queue, which are a power of two, or else the windows by which it follows.
    parameter logic [32*TAPS-1:0] LENGTHS = {32'd8, 32'd8, 32'd1},
    parameter int LOADS = 256,  // as for xf_delay_line and xf_register
    // How the taps become a beat, as for xf_window_lanes.
    parameter int GROUPS = 1,
    parameter int PIXELS = 1,
    parameter int WINDOWS = 1,
    parameter int ROW_TAPS = 3,
    parameter int SPACING = 1,
    parameter int KERNEL = 3,
    parameter int STRIDE = 1,
    parameter int DILATION = 1,
    parameter int FIRST = 0,
    // What is done with each word, as for xf_sequencer.
    parameter int DEAL_LOOPS = 1,
    parameter int DEAL_MARKS = 2,
    parameter int DEAL_RULES = 1,
    parameter logic [64*DEAL_MARKS-1:0] DEAL_PLACES = {32'd1, 32'd2, 32'd0, 32'd6},
    parameter logic [2*DEAL_MARKS*DEAL_RULES-1:0] DEAL_CONDITIONS = 4'b0110,
    parameter logic [DEAL_RULES*(1+TAPS)-1:0] DEAL_COLUMNS = '0,
    // And what for each window.
    parameter int LOOPS = 1,
    parameter int MARKS = 2,
    parameter int RULES = 1,
    parameter logic [64*MARKS-1:0] PLACES = {32'd1, 32'd2, 32'd0, 32'd6},
    parameter logic [2*MARKS*RULES-1:0] CONDITIONS = 4'b0110,
    parameter logic [RULES*(1+TAPS+WIDTH)-1:0] COLUMNS = '0,
    parameter bit AHEAD = 0,
    localparam int ROWS = TAPS / ROW_TAPS,
    localparam int OUT_WIDTH = WINDOWS * ROWS * KERNEL * (WIDTH / PIXELS)
) (
    input  logic                 clk,
    input  logic                 rst_n,
    input  logic [    WIDTH-1:0] s_data,
    input  logic                 s_valid,
    output logic                 s_ready,
    output logic [OUT_WIDTH-1:0] m_data,
    output logic                 m_valid,
    input  logic                 m_ready
);
  // The writer's side. The first word of each share claims a credit.
  logic [TAPS-1:0] dealt;  // the word goes into these taps' queues
  logic completes;         // it is the last that some window needs
  logic opens_share;
  wire closes_share, room, write, claim;
  xf_handshake handshake (.valid(s_valid), .claims(opens_share), .room, .ready(s_ready), .step(write), .claim);
  xf_last #(.COUNT(SHARE)) share (.clk, .rst_n, .advance(write), .last(closes_share));

  always_ff @(posedge clk)
    if (!rst_n) opens_share <= 1'b1;
    else if (write) opens_share <= closes_share;

  xf_sequencer #(
      .LOOPS(DEAL_LOOPS),
      .MARKS(DEAL_MARKS),
      .RULES(DEAL_RULES),
      .WIDTH(TAPS + 1),
      .PLACES(DEAL_PLACES),
      .CONDITIONS(DEAL_CONDITIONS),
      .COLUMNS(DEAL_COLUMNS),
      .AHEAD(AHEAD)
  ) dealing (
      .clk, .rst_n, .step(write), .control({dealt, completes})
  );

  // The reader's side.
  logic has_its_words;      // the next window needs no word that the one before did not, as at the end of a row
  logic [TAPS-1:0] padded;  // these of its taps are replaced by `fill`
  logic [WIDTH-1:0] fill;
  wire any_complete;

  // Each of these is one LUT from `m_ready`. A load puts the next window into the taps.
  wire [1:0] also_valid;
  wire also_complete;
  xf_apart #(.COPIES(2)) valid_apart (.original(m_valid), .copies(also_valid));
  xf_apart complete_apart (.original(any_complete), .copies(also_complete));
  wire show = m_ready || !m_valid;
  wire load = (m_ready || !also_valid[0]) && (any_complete || has_its_words);
  wire take = (m_ready || !also_valid[1]) && also_complete && !has_its_words;

  logic loaded;
  always_ff @(posedge clk) begin
    if (show) m_valid <= any_complete || has_its_words;
    loaded <= load;
    if (!rst_n) {m_valid, loaded} <= '0;
  end

  xf_credit #(.DEPTH(CREDITS)) credit (.clk, .rst_n, .claim, .give(loaded), .room);
  xf_stock #(.BITS($clog2(CREDITS))) complete (.clk, .rst_n, .put(write && completes), .take, .any(any_complete));

  xf_sequencer #(
      .LOOPS(LOOPS),
      .MARKS(MARKS),
      .RULES(RULES),
      .WIDTH(WIDTH + TAPS + 1),
      .PLACES(PLACES),
      .CONDITIONS(CONDITIONS),
      .COLUMNS(COLUMNS),
      .AHEAD(AHEAD)
  ) showing (
      .clk, .rst_n, .step(load), .control({fill, padded, has_its_words})
  );

  // A narrow window's enables need no copies.
  localparam int COPIES = 2 * TAPS * WIDTH > LOADS ? TAPS : 1;
  wire [COPIES-1:0] loads;
  wire unused = &{loads, dealt};
  xf_repeater #(.COPIES(COPIES)) load_repeater (.original(load), .copies(loads));

  wire [TAPS*WIDTH-1:0] next, taps;
  for (genvar tap = 0; tap < TAPS; tap++) begin : g_tap
    localparam int LEADER = LEADERS[32*tap+:32];
    localparam int LENGTH = LENGTHS[32*tap+:32];
    wire [WIDTH-1:0] word;  // of the next window

    if (LENGTH == 0) begin : g_never_in_the_map
      assign word = fill;
    end else if (LEADER == tap) begin : g_queue
      localparam int BITS = $clog2(LENGTH);
      wire push = write && dealt[tap];
      wire [BITS-1:0] head, tail;
      wire [1:0] unused_marks;
      xf_tally #(.BITS(BITS)) pushes (
          .clk, .rst_n, .restart(1'b0), .advance(push), .code(tail), .reached(unused_marks[0]));
      xf_tally #(.BITS(BITS)) pops (
          .clk, .rst_n, .restart(1'b0), .advance(load && !padded[tap]), .code(head), .reached(unused_marks[1]));
      xf_ram #(.DEPTH(LENGTH), .WIDTH(WIDTH), .REGISTERED(0), .LOADS(LOADS)) queue (
          .clk,
          .write(push), .write_address(tail), .write_data(s_data),
          .read(1'b1), .read_address(head), .read_data(word)
      );
`ifndef SYNTHESIS
      wire [BITS:0] unused_held;
      xf_assert_balance #(.MOST(LENGTH)) words_held (
          .clk, .rst_n, .opens(push), .closes(load && !padded[tap]), .open(unused_held));
`endif
    end else begin : g_line
      xf_delay_line #(.WIDTH(WIDTH), .LENGTH(LENGTH), .LOADS(LOADS)) past (
          .clk, .rst_n, .advance(loads[tap%COPIES]), .early(g_tap[LEADER].word), .late(word));
    end

    // The register's own set and reset do this, with no LUT.
    assign next[tap*WIDTH+:WIDTH] = padded[tap] ? fill : word;
  end

  xf_register #(.WIDTH(TAPS * WIDTH), .LOADS(LOADS)) shown (.clk, .enable(show), .next, .word(taps));

  xf_window_lanes #(
      .PART(WIDTH / PIXELS / GROUPS),
      .GROUPS(GROUPS),
      .PIXELS(PIXELS),
      .WINDOWS(WINDOWS),
      .ROWS(ROWS),
      .ROW_TAPS(ROW_TAPS),
      .SPACING(SPACING),
      .KERNEL(KERNEL),
      .STRIDE(STRIDE),
      .DILATION(DILATION),
      .FIRST(FIRST)
  ) lanes (
      .taps, .windows(m_data)
  );

`ifndef SYNTHESIS
  xf_require #(WIDTH % (PIXELS * GROUPS) == 0, "PIXELS times GROUPS divides WIDTH") legal_groups ();
  xf_require #(CREDITS >= 2, "CREDITS is at least 2") legal_credits ();
  xf_assert_held #(.WIDTH(OUT_WIDTH)) offer (.clk, .rst_n, .data(m_data), .valid(m_valid), .ready(m_ready));
`endif
endmodule

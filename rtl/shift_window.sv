// Shifts a map past the taps of a window, a word a step, and gives the whole window in one beat.
//
// The newest word is the last tap, and delay lines lie between the taps. A window of 2 x 2 on rows of 6 pixels, with
// one word a pixel, has the gaps 1, 5 and 1:
//
//   s_data -> tap 3 -(1)-> tap 2 -(5)-> tap 1 -(1)-> tap 0
//
// Padding is not stored. A sequencer says which taps lie outside the map, and those are replaced. It also says which
// steps make a window, and which take no word: those flush the last rows through the lines.
//
// The taps are registers, so IN_PLACE they serve as the queue's first place. Any step changes them. So the step after
// a window claims the place for the next, and waits until that window has moved on.
module xf_shift_window #(
    parameter int WIDTH = 4,  // of a word
    parameter int TAPS = 2,   // words in a window
    // The steps from each tap to the next.
    parameter logic [32*TAPS-1:0] GAPS = 64'd3,
    // For each of those delay lines, the shape that it has in block RAM, as for xf_ram.
    parameter logic [32*TAPS-1:0] BANK_BITS = {TAPS{32'd9}},
    parameter logic [TAPS-1:0] ULTRA = '0,  // those that lie in UltraRAM instead
    parameter bit BLOCK = 0,     // long delay lines are block RAM, not LUTs
    parameter bit MASKED = 1,    // taps are replaced in a register of their own, which takes one more cycle
    parameter int DEPTH = 2,     // places in the queue of results
    parameter bit IN_PLACE = 0,  // as for xf_credit_fifo; a frame's last step must make a window
    parameter int LOADS = 256,   // as for xf_delay_line and xf_credit_fifo
    parameter int COPIES = 1,    // of the register that moves the lines; at most TAPS
    // How the taps become a beat, as for xf_window_lanes.
    parameter int GROUPS = 1,
    parameter int PIXELS = 1,
    parameter int WINDOWS = 1,
    parameter int ROW_TAPS = 2,
    parameter int SPACING = 1,
    parameter int KERNEL = 2,
    parameter int STRIDE = 1,
    parameter int DILATION = 1,
    parameter int FIRST = 0,
    // What each step does, as for xf_sequencer.
    parameter int LOOPS = 1,
    parameter int MARKS = 2,
    parameter int RULES = 1,
    parameter logic [64*MARKS-1:0] PLACES = {32'd1, 32'd2, 32'd0, 32'd6},
    parameter logic [2*MARKS*RULES-1:0] CONDITIONS = 4'b0110,
    parameter logic [RULES*(2+TAPS+WIDTH)-1:0] COLUMNS = '0,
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
  // What the sequencer says of the next step.
  logic flushes;  // it takes no word
  logic makes;    // it completes a window
  logic [TAPS-1:0] next_padded;
  logic [WIDTH-1:0] next_fill;

  logic follows_window;  // the step before made one
  logic room, push;

  wire claims = IN_PLACE ? follows_window : makes;
  wire unblocked, step, claim;
  xf_handshake handshake (.valid(s_valid || flushes), .claims, .room, .ready(unblocked), .step, .claim);
  assign s_ready = unblocked && !flushes;

  always_ff @(posedge clk)
    if (!rst_n) follows_window <= 1'b1;
    else if (step) follows_window <= makes;

  xf_sequencer #(
      .LOOPS(LOOPS),
      .MARKS(MARKS),
      .RULES(RULES),
      .WIDTH(WIDTH + TAPS + 2),
      .PLACES(PLACES),
      .CONDITIONS(CONDITIONS),
      .COLUMNS(COLUMNS),
      .AHEAD(AHEAD)
  ) loops (
      .clk, .rst_n, .step, .control({next_fill, next_padded, makes, flushes})
  );

  // The lines move in the cycle after a step, so that their enables come from registers.
  (* keep = "true" *) logic [COPIES-1:0] advances;
  for (genvar copy = 0; copy < COPIES; copy++) begin : g_advance
    (* keep *) always_ff @(posedge clk) advances[copy] <= step;
  end

  // What a step brings: a word, and how the taps of its window are to be replaced.
  logic [WIDTH-1:0] brought;
  logic [TAPS-1:0] brought_padded;
  logic [WIDTH-1:0] brought_fill;
  always_ff @(posedge clk) {brought, brought_padded, brought_fill} <= {s_data, next_padded, next_fill};

  wire [WIDTH-1:0] newest;
  logic [TAPS-1:0] padded;  // these taps are replaced by `fill`
  logic [WIDTH-1:0] fill;
  if (IN_PLACE) begin : g_held
    // It enters the taps as they move, and the window then stays until they move again.
    wire advance = advances[COPIES-1];
    xf_delay_line #(.WIDTH(WIDTH), .LENGTH(1), .LOADS(LOADS)) last_tap (
        .clk, .rst_n, .advance, .early(brought), .late(newest));
    always_ff @(posedge clk) if (advance) {padded, fill} <= {brought_padded, brought_fill};
  end else begin : g_passing
    // The window is there for one cycle, just before the taps move.
    assign {newest, padded, fill} = {brought, brought_padded, brought_fill};
  end

  wire [TAPS*WIDTH-1:0] words, push_data, taps;
  assign words[(TAPS-1)*WIDTH+:WIDTH] = newest;

  for (genvar tap = 0; tap < TAPS; tap++) begin : g_tap
    // A register's own set and reset do this with no LUT: the queue's, unless that is a memory.
    wire [WIDTH-1:0] replaced = padded[tap] ? fill : words[tap*WIDTH+:WIDTH];
    xf_delay #(.WIDTH(WIDTH), .CYCLES(int'(MASKED))) masked (
        .clk, .early(replaced), .late(push_data[tap*WIDTH+:WIDTH]));

    if (tap < TAPS - 1) begin : g_line
      xf_delay_line #(
          .WIDTH(WIDTH),
          .LENGTH(GAPS[32*tap+:32]),
          .BLOCK(BLOCK),
          .ULTRA(ULTRA[tap]),
          .BANK_BITS(BANK_BITS[32*tap+:32]),
          .LOADS(LOADS)
      ) past (
          .clk, .rst_n, .advance(advances[tap*COPIES/TAPS]),
          .early(words[(tap+1)*WIDTH+:WIDTH]),
          .late(words[tap*WIDTH+:WIDTH])
      );
    end
  end

  xf_pulse_delay #(.CYCLES(1 + int'(MASKED))) pushes (.clk, .rst_n, .early(step && makes), .late(push));
  xf_credit_fifo #(.WIDTH(TAPS * WIDTH), .DEPTH(DEPTH), .IN_PLACE(IN_PLACE), .LOADS(LOADS)) results (
      .clk, .rst_n,
      .claim, .room,
      .push, .push_data,
      .m_data(taps), .m_valid, .m_ready
  );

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
  xf_require #(!IN_PLACE || !MASKED, "taps that are IN_PLACE are not MASKED") legal_place ();
`endif
endmodule

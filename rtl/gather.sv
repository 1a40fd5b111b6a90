// Keeps the latest words of a map in a ring, and reads them along a route, a word a cycle.
//
// The ring is a memory that is written in order, round and round, so a new word replaces the oldest. The reader jumps
// about in it. Take a window of three taps that slides along a row, with one word a pixel:
//
//   word read   0  1   2  1  2   3  2 ...
//   jump        1  1  -1  1  1  -1  1        added to the address afterwards
//   needs       1  1   0  0  1   0  0        more words that must have come before the next read
//   frees       0  0   1  0  0   1  0        words that will not be read again
//
// The last three rows come from a sequencer. xf_ring_control makes the reader wait for the words that it needs, and
// the writer for places that are free. The sequencer also says which taps lie in the padding, and what fills them.
//
// With several PORTS there are as many copies of the ring, and a beat holds a tap from each.
// With SUM_BITS, a beat is instead the sum of a run of words.
module xf_gather #(
    parameter int WIDTH = 8,   // of a word
    parameter int GROUPS = 1,  // in a word; a beat holds every tap of the first before the second
    parameter int PORTS = 1,   // taps that are read at once
    // Where each copy of the ring puts the first word. They differ so that all are read at one address.
    parameter logic [32*PORTS-1:0] STARTS = '0,
    parameter int BANK_BITS = 3,     // a bank has 2**BANK_BITS words
    parameter int BANKS = 3,         // in a ring
    parameter bit BLOCK = 0,         // the banks are block RAM, not LUTs
    parameter int ULTRA_BITS = 0,    // as for xf_ring_memory
    parameter int FIRST_NEED = 3,    // words that must have come before the first read
    parameter int COUNT_BITS = 6,    // of the signed counts of words in xf_ring_control
    parameter int LANES = 2,         // numbers in a word
    parameter int SUM_BITS = 0,      // of a lane's sum; or 0, to pass the words on as they are
    parameter logic [1:0] KIND = 0,  // of the numbers that are summed, as for xf_recode
    parameter int LOADS = 256,       // the most cells on one copy of the address, or of an enable
    // The route, as for xf_sequencer.
    parameter int LOOPS = 1,
    parameter int MARKS = 2,
    parameter int RULES = 1,
    parameter logic [64*MARKS-1:0] PLACES = {32'd1, 32'd2, 32'd0, 32'd6},
    parameter logic [2*MARKS*RULES-1:0] CONDITIONS = 4'b0110,
    parameter COLUMNS = 27'h1,
    parameter bit AHEAD = 0,
    localparam int OUT_WIDTH = SUM_BITS > 0 ? LANES * SUM_BITS : PORTS * WIDTH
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
  localparam int DEPTH = BANKS << BANK_BITS;
  localparam int ADDRESS = $clog2(DEPTH);
  localparam int PART = WIDTH / GROUPS;  // bits of one group in a word
  localparam int TAG_BITS = WIDTH + PORTS + 1;

  // What the sequencer says of the next read. Its tags travel beside the word, and are unpacked below.
  logic [ADDRESS-1:0] jump;
  logic [COUNT_BITS-1:0] needs, frees;
  logic [TAG_BITS-1:0] tags;

  // A word is fetched, and then shown in the output register. Block RAM has one more register between the two.
  logic available;  // the next word has been written
  logic permitted;  // there will be a place for what it makes
  logic show;       // the output register takes what stands before it
  logic fetched;    // block RAM's own register holds a word
  logic shown;      // the output register holds a word
  logic [TAG_BITS-1:0] fetched_tags;

  wire write = s_valid && s_ready;
  wire moves = show || (BLOCK && !fetched);  // the first register on the way takes what stands before it

  // The same with another copy of `shown`, so that a fetch is one LUT from `m_ready`.
  wire also_shown;
  xf_apart apart (.original(shown), .copies(also_shown));
  wire has_room = SUM_BITS > 0 ? permitted : (m_ready || !also_shown || (BLOCK && !fetched));
  wire fetch = available && has_room;

  // The tags of the word that is about to be shown.
  logic [WIDTH-1:0] fill;
  logic [PORTS-1:0] padded;  // these taps are replaced by `fill`
  logic completes;           // it is the last of a sum
  assign {fill, padded, completes} = BLOCK ? fetched_tags : tags;

  xf_sequencer #(
      .LOOPS(LOOPS),
      .MARKS(MARKS),
      .RULES(RULES),
      .WIDTH(TAG_BITS + 2 * COUNT_BITS + ADDRESS),
      .PLACES(PLACES),
      .CONDITIONS(CONDITIONS),
      .COLUMNS(COLUMNS),
      .AHEAD(AHEAD)
  ) loops (
      .clk, .rst_n, .step(fetch), .control({tags, frees, needs, jump})
  );

  xf_ring_control #(.STORE(DEPTH), .FIRST_NEED(FIRST_NEED), .BITS(COUNT_BITS)) ring (
      .clk, .rst_n,
      .write, .room(s_ready),
      .fetch, .needs, .frees, .available
  );

  // A sum of two addresses, modulo DEPTH. With three banks, say, banks 3, 4 and 5 become 0, 1 and 2.
  // Only the bank changes, and a table does that in less than a comparison and a subtraction would.
  localparam int BANKS_BEYOND = DEPTH == (1 << ADDRESS) ? 0 : BANKS;  // a power of two wraps by itself
  function automatic logic [ADDRESS-1:0] wrapped(input logic [ADDRESS:0] sum);
    wrapped = sum[ADDRESS-1:0];
    for (int bank = 0; bank < BANKS_BEYOND; bank++)
      if ((32'(sum) >> BANK_BITS) == BANKS + bank)
        wrapped = ADDRESS'(bank << BANK_BITS) | ADDRESS'(sum[BANK_BITS-1:0]);
  endfunction

  // Ports share a copy of the address and of `show`, as far as LOADS allows. The copies are kept, or synthesis would
  // merge them.
  localparam int PORT_LOADS = BLOCK ? WIDTH : WIDTH * BANKS;
  localparam int PORTS_A_COPY = PORT_LOADS < LOADS ? LOADS / PORT_LOADS : 1;
  localparam int COPIES = (PORTS + PORTS_A_COPY - 1) / PORTS_A_COPY;

  (* keep = "true" *) logic [COPIES*ADDRESS-1:0] addresses;
  wire [ADDRESS-1:0] address = addresses[0+:ADDRESS];
  wire [ADDRESS:0] beyond = {1'b0, address} + {1'b0, jump};
  (* keep *) always_ff @(posedge clk)
    if (!rst_n) addresses <= '0;
    else if (fetch) addresses <= {COPIES{wrapped(beyond)}};

  wire [COPIES-1:0] shows;
  xf_repeater #(.COPIES(COPIES)) repeater (.original(show), .copies(shows));

  always_ff @(posedge clk) begin
    if (moves) begin
      fetched <= available && permitted;
      fetched_tags <= tags;
    end
    if (show) shown <= BLOCK ? fetched : (available && permitted);
    if (!rst_n) begin
      fetched <= 1'b0;
      shown <= 1'b0;
    end
  end

  wire [PORTS*WIDTH-1:0] taps;
  for (genvar port = 0; port < PORTS; port++) begin : g_port
    localparam int COPY = port / PORTS_A_COPY;
    wire [WIDTH-1:0] word;
    xf_ring_memory #(
        .WIDTH(WIDTH),
        .BANK_BITS(BANK_BITS),
        .BANKS(BANKS),
        .BLOCK(BLOCK),
        .ULTRA_BITS(ULTRA_BITS),
        .START(STARTS[32*port+:32]),
        .LOADS(LOADS)
    ) memory (
        .clk, .rst_n,
        .write, .write_data(s_data),
        .fetch(moves), .address(addresses[COPY*ADDRESS+:ADDRESS]),
        .show(shows[COPY]), .padded(padded[port]), .fill, .data(word)
    );
    for (genvar group = 0; group < GROUPS; group++) begin : g_group
      assign taps[(group*PORTS+port)*PART+:PART] = word[group*PART+:PART];
    end
  end

  if (SUM_BITS == 0) begin : g_direct
    wire unused = completes;
    assign m_data = taps;
    assign m_valid = shown;
    assign show = !shown || m_ready;
    assign permitted = 1'b1;
`ifndef SYNTHESIS
    xf_assert_held #(.WIDTH(OUT_WIDTH)) offer (.clk, .rst_n, .data(m_data), .valid(m_valid), .ready(m_ready));
`endif
  end else begin : g_summed
    // Here nothing stalls once it is fetched: the fetch of a sum's last word claims a place for the sum.
    wire next_completes = tags[0];
    assign show = 1'b1;

    logic skipped, last;  // of the word that is shown
    always_ff @(posedge clk) begin
      skipped <= padded[0];
      last <= completes;
    end

    xf_running_sum #(
        .LANES(LANES),
        .BITS(WIDTH / LANES),
        .KIND(KIND),
        .SUM_BITS(SUM_BITS),
        .LOADS(LOADS),
        .SLACK(4 + int'(BLOCK))  // the cycles in which a place comes round
    ) sum (
        .clk, .rst_n,
        .wanted(next_completes), .permitted, .claim(fetch && next_completes),
        .valid(shown), .terms(taps), .skipped, .last,
        .m_data, .m_valid, .m_ready
    );
  end

`ifndef SYNTHESIS
  xf_require #(WIDTH % GROUPS == 0, "GROUPS divides WIDTH") legal_groups ();
  xf_require #(SUM_BITS == 0 || PORTS == 1, "sums are read through one port") legal_ports ();
  xf_assert #("the address stays in the ring") in_ring (.clk, .rst_n, .holds(32'(address) < DEPTH));
`endif
endmodule

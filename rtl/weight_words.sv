// Gathers the beats of a stream of weights into words, each of which serves some steps.
//
// While one word is in use, the next is gathered. So a word of 5 beats that serves 16 steps never makes them wait,
// and the stream may even pause for 11 cycles in each 16.
module xf_weight_words #(
    parameter int BEAT_WIDTH = 8,  // of the stream
    parameter int WIDTH = 20,      // of a word, which starts on a new beat, with its lowest bits first
    parameter int LOADS = 256      // as for xf_register
) (
    input  logic                  clk,
    input  logic                  rst_n,
    input  logic [BEAT_WIDTH-1:0] s_data,
    input  logic                  s_valid,
    output logic                  s_ready,
    output logic                  whole,  // the next word has come
    input  logic                  take,   // only if it has
    output logic [     WIDTH-1:0] word    // from the cycle after it was taken
);
  localparam int BEATS = (WIDTH + BEAT_WIDTH - 1) / BEAT_WIDTH;
  localparam int GATHERED = BEATS * BEAT_WIDTH;

  assign s_ready = !whole || take;
  wire arrives = s_valid && s_ready;

  logic last_beat;
  xf_last #(.COUNT(BEATS)) beats (.clk, .rst_n, .advance(arrives), .last(last_beat));
  always_ff @(posedge clk)
    if (!rst_n) whole <= 1'b0;
    else if (s_ready) whole <= s_valid && last_beat;

  // Beats come in at the top, and shift down.
  /* verilator lint_off UNUSEDSIGNAL */
  logic [GATHERED-1:0] gathered;
  /* verilator lint_on UNUSEDSIGNAL */
  xf_register #(.WIDTH(GATHERED), .LOADS(LOADS)) gathering (
      .clk, .enable(arrives), .next(GATHERED'({s_data, gathered} >> BEAT_WIDTH)), .word(gathered));
  xf_register #(.WIDTH(WIDTH), .LOADS(LOADS)) in_use (.clk, .enable(take), .next(gathered[WIDTH-1:0]), .word);

`ifndef SYNTHESIS
  xf_assert #("only a whole word is taken") word_is_whole (.clk, .rst_n, .holds(!take || whole));
`endif
endmodule

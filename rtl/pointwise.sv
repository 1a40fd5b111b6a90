// The handshakes of arithmetic that makes one beat from one beat of each input, and never stalls.
//
// The arithmetic stands beside this module, and reads the inputs' data itself. It is told which constants the present
// step needs: those of `beat` within a pixel, and of the pixel's class. It answers in `result`, PIPELINE cycles later.
module xf_pointwise #(
    parameter int INPUTS = 2,    // streams that each give a beat to a step
    parameter int WIDTH = 8,     // of a beat of the output
    parameter int BEATS = 3,     // in a pixel
    parameter int RUN = 0,       // or else the pixels of a frame, if all of them come with one beat before the next
    parameter int PIPELINE = 2,  // cycles from a step to its result
    parameter int DEPTH = 5,     // places in the queue of results
    parameter int LOADS = 256,   // as for xf_credit_fifo
    // The classes of pixels, as for xf_position.
    parameter int INDEX_BITS = 1,
    parameter int AXES = 1,
    parameter int STATE_BITS = 1,
    parameter logic [INDEX_BITS+AXES*STATE_BITS-1:0] START = '0,
    parameter logic [((AXES*(INDEX_BITS+2))<<STATE_BITS)-1:0] CLASSES = '0,
    localparam int BEAT_BITS = BEATS > 1 ? $clog2(BEATS) : 1
) (
    input  logic                  clk,
    input  logic                  rst_n,
    input  logic [    INPUTS-1:0] s_valid,
    output logic [    INPUTS-1:0] s_ready,
    output logic [     WIDTH-1:0] m_data,
    output logic                  m_valid,
    input  logic                  m_ready,
    // To and from the arithmetic.
    output logic [ BEAT_BITS-1:0] beat,
    output logic [ BEAT_BITS-1:0] next_beat,  // `beat` in the next cycle, for registers that copy it
    output logic [INDEX_BITS-1:0] pixel_class,
    input  logic [     WIDTH-1:0] result
);
  logic room, push, last;

  // Several inputs are taken together or not at all. A lone one need not wait for its own `valid`.
  wire claim = (&s_valid) && room;
  wire ready = INPUTS == 1 ? room : claim;
  assign s_ready = {INPUTS{ready}};

  logic leaves_beat, leaves_pixel;
  if (RUN == 0) begin : g_by_pixel
    assign leaves_beat = claim;
    assign leaves_pixel = claim && last;
  end else begin : g_by_channel
    logic last_pixel;
    xf_last #(.COUNT(RUN)) pixels (.clk, .rst_n, .advance(claim), .last(last_pixel));
    assign leaves_beat = claim && last_pixel;
    assign leaves_pixel = claim;
  end

  xf_step_counter #(.COUNT(BEATS)) beats (.clk, .rst_n, .advance(leaves_beat), .count(beat), .last);
  xf_next_count #(.COUNT(BEATS)) foresight (.rst_n, .advance(leaves_beat), .count(beat), .last, .next(next_beat));

  xf_position #(
      .INDEX_BITS(INDEX_BITS),
      .AXES(AXES),
      .STATE_BITS(STATE_BITS),
      .START(START),
      .CLASSES(CLASSES)
  ) position (
      .clk, .rst_n, .advance(leaves_pixel), .index(pixel_class)
  );

  xf_pulse_delay #(.CYCLES(PIPELINE)) pushes (.clk, .rst_n, .early(claim), .late(push));
  xf_credit_fifo #(.WIDTH(WIDTH), .DEPTH(DEPTH), .LOADS(LOADS)) results (
      .clk, .rst_n,
      .claim, .room,
      .push, .push_data(result),
      .m_data, .m_valid, .m_ready
  );
endmodule

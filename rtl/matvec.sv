// Steps a matrix-vector product through its weights, and does its handshakes.
//
// The arithmetic stands beside this module: xf_dot_product, or a netlist of the same function. It never stalls, and
// answers in `result` DELAY cycles after each step. For each pixel, the steps are three nested loops:
//
//   for each of ROUNDS    a vector of inputs; a grouped layer has several in a pixel
//     for each of PASSES  over that vector, to make one beat of outputs; this is a row
//       for each of BEATS of the vector, a step
//
// With 12 inputs in 4 lanes and 6 outputs in 2, there are 3 passes of 3 beats, and so 9 addresses of weights.
// A vector of several beats that is read in several passes is kept in xf_replay. Any other is read from the port.
// A SERIAL unit's vector is one beat, which waits on the port while each step takes another digit of its inputs.
module xf_matvec #(
    parameter int IN_WIDTH = 8,    // of a beat of inputs
    parameter int USED_WIDTH = 6,  // of a vector's last beat; its spare lanes are cleared
    parameter int OUT_WIDTH = 4,   // of a beat of outputs
    parameter int BEATS = 3,       // in a vector
    parameter int PASSES = 3,      // over each vector
    parameter int ROUNDS = 2,      // vectors in a pixel
    parameter bit SERIAL = 0,      // BEATS counts the digits of an input
    parameter bit BLOCK = 0,       // the vector is replayed from block RAM, not LUTs
    parameter int BANK_BITS = 6,   // of that memory, as for xf_ram
    parameter bit AHEAD = 1,       // as for xf_replay
    parameter int LOADS = 256,     // as for xf_ram and xf_credit_fifo
    parameter int DELAY = 3,       // cycles from a step to its result
    parameter int SLACK = 4,       // places in the queue of results
    parameter bit DIRECT = 0,      // as for xf_credit_fifo
    // The classes of pixels, as for xf_position.
    parameter int INDEX_BITS = 1,
    parameter int AXES = 1,
    parameter int STATE_BITS = 1,
    parameter logic [INDEX_BITS+AXES*STATE_BITS-1:0] START = '0,
    parameter logic [((AXES*(INDEX_BITS+2))<<STATE_BITS)-1:0] CLASSES = '0,
    localparam int ROWS = ROUNDS * PASSES,
    localparam int ROW_BITS = ROWS > 1 ? $clog2(ROWS) : 1,
    localparam int ADDRESS_BITS = ROWS * BEATS > 1 ? $clog2(ROWS * BEATS) : 1
) (
    input  logic                    clk,
    input  logic                    rst_n,
    input  logic [    IN_WIDTH-1:0] s_data,
    input  logic                    s_valid,
    output logic                    s_ready,
    output logic [   OUT_WIDTH-1:0] m_data,
    output logic                    m_valid,
    input  logic                    m_ready,
    // To and from the arithmetic.
    output logic [    IN_WIDTH-1:0] x,             // if it is replayed, it lags the rest by 1 + BLOCK cycles
    output logic                    step,
    output logic                    first,         // the step begins a row
    output logic [ADDRESS_BITS-1:0] address,       // the number of the step within its pixel
    output logic [    ROW_BITS-1:0] row,
    output logic [  INDEX_BITS-1:0] pixel_class,
    input  logic [   OUT_WIDTH-1:0] result
);
  localparam int BEAT_BITS = BEATS > 1 ? $clog2(BEATS) : 1;
  localparam bit BEATS_ARE_POWER_OF_TWO = (BEATS & (BEATS - 1)) == 0;

  logic available;  // the next step's beat is at hand
  logic room, push;
  logic [BEAT_BITS-1:0] beat;
  logic last_beat, last_pass, last_row;

  // Only a row's last step makes a result, so only that needs room.
  wire unblocked = room || !last_beat;
  assign step = available && unblocked;
  wire row_done = available && room && last_beat;
  wire pixel_done = row_done && last_row;

  xf_step_counter #(.COUNT(BEATS)) beats (.clk, .rst_n, .advance(step), .count(beat), .last(last_beat));
  xf_step_counter #(.COUNT(ROWS)) rows (.clk, .rst_n, .advance(row_done), .count(row), .last(last_row));
  if (ROUNDS == 1) begin : g_one_round
    assign last_pass = last_row;
  end else begin : g_rounds
    xf_last #(.COUNT(PASSES)) passes (.clk, .rst_n, .advance(row_done), .last(last_pass));
  end

  xf_position #(
      .INDEX_BITS(INDEX_BITS),
      .AXES(AXES),
      .STATE_BITS(STATE_BITS),
      .START(START),
      .CLASSES(CLASSES)
  ) position (
      .clk, .rst_n, .advance(pixel_done), .index(pixel_class)
  );

  always_ff @(posedge clk) if (!rst_n || step) first <= !rst_n || last_beat;

  // The address is row * BEATS + beat. Where that is more than wiring, it has a counter of its own.
  if (ROWS == 1 || BEATS_ARE_POWER_OF_TWO) begin : g_joined_address
    assign address = BEATS == 1 ? ADDRESS_BITS'(row) : ADDRESS_BITS'({row, beat});
  end else begin : g_counted_address
    wire unused;
    xf_step_counter #(.COUNT(ROWS * BEATS)) steps (.clk, .rst_n, .advance(step), .count(address), .last(unused));
  end

  logic s_last;  // the beat on offer ends its vector
  wire [IN_WIDTH-1:0] used = s_last ? IN_WIDTH'(s_data[USED_WIDTH-1:0]) : s_data;

  if (BEATS > 1 && PASSES > 1) begin : g_replayed
    xf_replay #(
        .WIDTH(IN_WIDTH), .BEATS(BEATS), .BLOCK(BLOCK), .BANK_BITS(BANK_BITS), .LOADS(LOADS), .AHEAD(AHEAD)
    ) replay (
        .clk, .rst_n,
        .s_data(used), .s_valid, .s_ready, .s_last,
        .beat, .last_beat, .last_pass, .step,
        .available, .data(x)
    );
  end else begin : g_held_on_the_port
    assign available = s_valid;
    wire last_use = SERIAL ? last_beat : last_pass;
    assign s_ready = unblocked && last_use;
    assign s_last = last_beat;
    assign x = used;
`ifndef SYNTHESIS
    // From its first use to its last, the beat must stay as it is.
    logic partly_read;
    always @(posedge clk) if (!rst_n || step) partly_read <= rst_n && !last_use;
    xf_assert_held #(.WIDTH(IN_WIDTH)) vector (
        .clk, .rst_n, .data(used), .valid(step || partly_read), .ready(step && last_use));
`endif
  end

  xf_pulse_delay #(.CYCLES(DELAY)) finishing (.clk, .rst_n, .early(row_done), .late(push));
  xf_credit_fifo #(.WIDTH(OUT_WIDTH), .DEPTH(SLACK), .DIRECT(DIRECT), .LOADS(LOADS)) results (
      .clk, .rst_n,
      .claim(row_done), .room,
      .push, .push_data(result),
      .m_data, .m_valid, .m_ready
  );

`ifndef SYNTHESIS
  xf_require #(USED_WIDTH >= 1 && USED_WIDTH <= IN_WIDTH, "USED_WIDTH is from 1 to IN_WIDTH") legal_width ();
  xf_require #(!SERIAL || (ROWS == 1 && USED_WIDTH == IN_WIDTH), "a SERIAL unit is wholly unrolled") legal_digits ();
`endif
endmodule

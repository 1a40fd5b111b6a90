// The arithmetic of a matrix-vector unit, for simulators: PE sums of SIMD products, each begun at its own start value.
// With XNORFLOW_XILINX, a generated netlist of compressor trees takes its place, cycle for cycle.
//
// Weights and start values each come from a file, or are fed on a port from a table beside this module.
//
// Start values on the port are those of the netlist, which counts bits and does not add products. Its count is the sum
// of the products plus an excess, and halved for bipolar inputs. For example, an XNOR gives 1 or 0 where the product is
// +1 or -1, so there the excess is 1 for each lane. The parameters of the excess let this module count the same.
module xf_dot_product #(
    parameter int X_BITS = 1,     // of an input
    parameter bit X_SIGNED = 0,   // inputs are in two's complement
    parameter bit X_BIPOLAR = 1,  // an input is one bit: 0 means -1, and 1 means +1
    parameter int W_BITS = 1,     // the same three of a weight
    parameter bit W_SIGNED = 0,
    parameter bit W_BIPOLAR = 1,
    parameter int SIMD = 8,       // products that a step adds to each sum
    parameter int PE = 4,         // sums side by side
    parameter int GROUPS = 1,     // side by side, each with SIMD inputs of its own and PE / GROUPS of the sums
    parameter int SUM_BITS = 6,   // of a sum
    parameter int OUT_BITS = 1,   // of a result
    parameter bit THRESHOLD = 1,  // a result is only whether the sum is not negative
    parameter int DEPTH = 4,      // values of `address`
    parameter int ROWS = 2,       // values of `row`
    parameter int CLASSES = 1,    // values of `pixel_class`
    parameter int LAG = 1,        // cycles by which `x` follows its step
    parameter int DELAY = 3,      // cycles by which `result` follows it; more than LAG and W_LAG
    parameter WEIGHTS = "",       // a file with a line for each address and PE
    parameter STARTS = "",        // a file with a line for each class, row and PE
    // For weights on the port.
    parameter bit W_FED = 0,
    parameter int W_LAG = 0,      // cycles by which they follow their step
    // For start values on the port.
    parameter bit START_FED = 0,
    parameter int START_BITS = 1,  // of each. With THRESHOLD, the result is the top bit of such a start plus the count
    parameter int START_LAG = 0,   // cycles by which they follow their step; at most DELAY
    parameter logic [63:0] EXCESS_OF_WEIGHT = 0,    // times each weight
    parameter logic [63:0] EXCESS_OF_NEGATIVE = 0,  // for each negative weight
    parameter logic [PE*SUM_BITS-1:0] EXCESS = '0,  // for each sum
    localparam int ADDRESS_BITS = DEPTH > 1 ? $clog2(DEPTH) : 1,
    localparam int ROW_BITS = ROWS > 1 ? $clog2(ROWS) : 1,
    localparam int INDEX_BITS = CLASSES > 1 ? $clog2(CLASSES) : 1,
    localparam int WEIGHTS_WIDTH = W_FED ? PE * SIMD * W_BITS : 1,
    localparam int STARTS_WIDTH = START_FED ? PE * START_BITS : 1
) (
    input  logic                          clk,
    input  logic [GROUPS*SIMD*X_BITS-1:0] x,
    input  logic                          step,
    input  logic                          first,        // this step begins the sums
    input  logic [      ADDRESS_BITS-1:0] address,      // chooses the weights
    input  logic [          ROW_BITS-1:0] row,          // chooses the start values,
    input  logic [        INDEX_BITS-1:0] pixel_class,  // and so does this
    input  logic [     WEIGHTS_WIDTH-1:0] weights,
    input  logic [      STARTS_WIDTH-1:0] starts,
    output logic [       PE*OUT_BITS-1:0] result
);
  localparam int GROUP_WIDTH = SIMD * X_BITS;
  localparam int GROUP_SUMS = PE / GROUPS;
  localparam int PE_WIDTH = SIMD * W_BITS;
  localparam int FED_WIDTH = W_FED ? PE_WIDTH : 1;  // of the port, for one PE
  localparam bit EXCESS_VARIES = EXCESS_OF_WEIGHT != 0 || EXCESS_OF_NEGATIVE != 0;

  function automatic logic [SUM_BITS-1:0] dot(input logic [GROUP_WIDTH-1:0] xs, input logic [PE_WIDTH-1:0] ws);
    logic [SUM_BITS-1:0] value, weight;
    logic [SIMD-1:0] agree;
    logic negative;
    if (X_BIPOLAR && W_BIPOLAR && !EXCESS_VARIES) begin
      // A product is +1 where the two bits agree, and -1 elsewhere.
      agree = ~(xs[SIMD-1:0] ^ ws[SIMD-1:0]);
      dot = SUM_BITS'(2 * $countones(agree) - SIMD);
    end else begin
      dot = '0;
      for (int lane = 0; lane < SIMD; lane++) begin
        if (X_BIPOLAR) value = xs[lane] ? SUM_BITS'(1) : '1;
        else if (X_SIGNED) value = SUM_BITS'($signed(xs[lane*X_BITS+:X_BITS]));
        else value = SUM_BITS'(xs[lane*X_BITS+:X_BITS]);

        if (W_BIPOLAR) weight = ws[lane] ? SUM_BITS'(1) : '1;
        else if (W_SIGNED) weight = SUM_BITS'($signed(ws[lane*W_BITS+:W_BITS]));
        else weight = SUM_BITS'(ws[lane*W_BITS+:W_BITS]);

        negative = W_BIPOLAR ? !ws[lane] : W_SIGNED && ws[(lane+1)*W_BITS-1];
        dot = dot + weight * (value + SUM_BITS'(EXCESS_OF_WEIGHT));
        if (EXCESS_OF_NEGATIVE != 0 && negative) dot = dot + SUM_BITS'(EXCESS_OF_NEGATIVE);
      end
    end
  endfunction

  // All else waits for the later of the two operands.
  localparam int READY = W_LAG > LAG ? W_LAG : LAG;
  localparam int CONTROL_BITS = 2 + ADDRESS_BITS + ROW_BITS + INDEX_BITS;
  logic stepping, starting;
  logic [ADDRESS_BITS-1:0] word;
  logic [ROW_BITS-1:0] start_row;
  logic [INDEX_BITS-1:0] start_class;
  logic [GROUPS*GROUP_WIDTH-1:0] inputs;
  logic [WEIGHTS_WIDTH-1:0] fed_weights;
  xf_delay #(.WIDTH(CONTROL_BITS), .CYCLES(READY)) control_lag (
      .clk,
      .early({step, first, address, row, pixel_class}),
      .late({stepping, starting, word, start_row, start_class})
  );
  xf_delay #(.WIDTH(GROUPS * GROUP_WIDTH), .CYCLES(READY - LAG)) input_lag (.clk, .early(x), .late(inputs));
  xf_delay #(.WIDTH(WEIGHTS_WIDTH), .CYCLES(READY - W_LAG)) weight_lag (.clk, .early(weights), .late(fed_weights));

  // The two files, and the lines at which this step's PE entries begin.
  logic [PE_WIDTH-1:0] weight_lines[0:(W_FED ? 0 : DEPTH*PE-1)];
  logic [SUM_BITS-1:0] start_lines[0:(START_FED ? 0 : CLASSES*ROWS*PE-1)];
  initial if (!W_FED) $readmemh(WEIGHTS, weight_lines);
  initial if (!START_FED) $readmemh(STARTS, start_lines);
  wire [31:0] weights_line = int'(word) * PE;
  wire [31:0] starts_line = (int'(start_class) * ROWS + int'(start_row)) * PE;

  localparam int KEPT_BITS = START_FED ? SUM_BITS : OUT_BITS;  // of a sum, after its step
  logic [SUM_BITS-1:0] sums[0:PE-1];
  logic [PE*KEPT_BITS-1:0] kept;
  logic [PE_WIDTH-1:0] own_weights;
  always_ff @(posedge clk)
    if (stepping)
      for (int pe = 0; pe < PE; pe++) begin
        // Nothing else reads these, and simulators run a loop of blocking assignments without unrolling it.
        /* verilator lint_off BLKSEQ */
        if (W_FED) own_weights = PE_WIDTH'(fed_weights[pe*FED_WIDTH+:FED_WIDTH]);
        else own_weights = weight_lines[weights_line+pe];
        if (starting) sums[pe] = START_FED ? EXCESS[pe*SUM_BITS+:SUM_BITS] : start_lines[starts_line+pe];
        sums[pe] = sums[pe] + dot(inputs[(pe/GROUP_SUMS)*GROUP_WIDTH+:GROUP_WIDTH], own_weights);
        /* verilator lint_on BLKSEQ */

        if (THRESHOLD && !START_FED) kept[pe*KEPT_BITS+:KEPT_BITS] <= KEPT_BITS'(!sums[pe][SUM_BITS-1]);
        else kept[pe*KEPT_BITS+:KEPT_BITS] <= sums[pe][KEPT_BITS-1:0];
      end

  logic [PE*KEPT_BITS-1:0] finished;
  xf_delay #(.WIDTH(PE * KEPT_BITS), .CYCLES(DELAY - READY - 1)) pipeline (.clk, .early(kept), .late(finished));

  if (START_FED) begin : g_fed_starts
    logic [STARTS_WIDTH-1:0] late_starts;
    xf_delay #(.WIDTH(STARTS_WIDTH), .CYCLES(DELAY - START_LAG)) start_lag (.clk, .early(starts), .late(late_starts));
    for (genvar pe = 0; pe < PE; pe++) begin : g_sum
      wire [SUM_BITS-1:0] count = finished[pe*SUM_BITS+:SUM_BITS] >> (THRESHOLD && X_BIPOLAR);
      wire [START_BITS-1:0] total = late_starts[pe*START_BITS+:START_BITS] + START_BITS'(count);
      wire unused = &{count, total};
      assign result[pe*OUT_BITS+:OUT_BITS] = total[START_BITS-1-:OUT_BITS];
    end
  end else begin : g_started
    wire unused = starts;
    assign result = finished;
  end

`ifndef SYNTHESIS
  xf_require #(DELAY > READY, "DELAY is more than LAG and W_LAG") legal_delay ();
  xf_require #(PE % GROUPS == 0, "GROUPS divides PE") legal_groups ();
  xf_require #(!START_FED || SUM_BITS > START_BITS, "a sum has more bits than a fed start") legal_start ();
`endif
endmodule

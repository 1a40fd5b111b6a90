// Reads the streamed weights round and round, for as long as a run lasts.
//
// They lie in one buffer, whose address is a register. Each stream has its own part of it, in whole bursts, and goes
// back to the start of that part after its last burst. The beats that only fill up that burst never reach the core.
// So a part of 100 beats of 4 bytes, with words of 8 bytes, is 4 bursts. Of their 128 beats, 28 are dropped.
module xf_shell_weights #(
    parameter int WORD = 64,    // bits of the memory bus
    parameter int STREAMS = 1,  // of weights
    // For each stream, the first lowest, 32 bits each: where its part starts in bytes, its beats, and a beat's bytes.
    parameter logic [96*STREAMS-1:0] PARTS = {32'd4, 32'd100, 32'd0}
) (
    input  logic                  clk,
    input  logic                  active,  // a run is under way
    // The processor's writes, as for xf_shell_registers.
    input  logic                  write,
    input  logic [           9:0] write_index,
    input  logic [          31:0] write_data,
    // To and from xf_shell_reader.
    output logic [64*STREAMS-1:0] addresses,
    input  logic [   STREAMS-1:0] burst,
    input  logic [   STREAMS-1:0] s_valid,
    output logic [   STREAMS-1:0] s_ready,
    // The core, which gets its data straight from the reader.
    output logic [   STREAMS-1:0] m_valid,
    input  logic [   STREAMS-1:0] m_ready
);
  localparam logic [9:0] LOW_WORD = 6;
  localparam logic [9:0] HIGH_WORD = 7;
  localparam int BURST_BYTES = 16 * WORD / 8;
  localparam int ALIGN = $clog2(BURST_BYTES);  // bits of an address within a burst

  logic [31:0] high;  // does not count, so the buffer must not cross a multiple of 4 GiB
  logic [31:ALIGN] low;
  always_ff @(posedge clk) begin
    if (write && !active && write_index == LOW_WORD) low <= write_data[31:ALIGN];
    if (write && !active && write_index == HIGH_WORD) high <= write_data;
  end

  for (genvar s = 0; s < STREAMS; s++) begin : streams
    localparam int OFFSET = PARTS[96*s+:32];
    localparam int BEATS = PARTS[96*s+32+:32];
    localparam int BEAT_BYTES = PARTS[96*s+64+:32];
    localparam int BURSTS = (BEATS * BEAT_BYTES + BURST_BYTES - 1) / BURST_BYTES;
    localparam int SPARE_BEATS = BURSTS * BURST_BYTES / BEAT_BYTES - BEATS;

    // The address moves on a cycle late. That is soon enough, since bursts are at least two cycles apart.
    logic burst_went, last_burst;
    always_ff @(posedge clk) burst_went <= burst[s];
    xf_shell_lap #(.COUNT(BURSTS)) bursts (.clk, .rst_n(active), .advance(burst_went), .last(last_burst));

    // The choices come before the addition, so that all share the LUTs of one carry chain.
    logic [31:ALIGN] next;
    wire restarts = !active || last_burst;
    wire [31:ALIGN] from = restarts ? low : next;
    wire [31:ALIGN] distance = restarts ? (32 - ALIGN)'(OFFSET / BURST_BYTES) : 1;
    always_ff @(posedge clk) if (!active || burst_went) next <= from + distance;
    assign addresses[64*s+:64] = {high, next, ALIGN'(0)};

    logic dropping;
    assign m_valid[s] = s_valid[s] && !dropping;
    assign s_ready[s] = m_ready[s] || dropping;
    if (SPARE_BEATS == 0) begin : whole_bursts
      assign dropping = 1'b0;
    end else begin : spare_beats
      logic last_used, last_spare;
      wire used = m_valid[s] && m_ready[s];
      wire dropped = s_valid[s] && dropping;
      xf_shell_lap #(.COUNT(BEATS)) beats (.clk, .rst_n(active), .advance(used), .last(last_used));
      xf_shell_lap #(.COUNT(SPARE_BEATS)) spares (.clk, .rst_n(active), .advance(dropped), .last(last_spare));
      always_ff @(posedge clk)
        if (!active || (dropped && last_spare)) dropping <= 1'b0;
        else if (used && last_used) dropping <= 1'b1;
    end

`ifndef SYNTHESIS
    xf_require #(OFFSET % BURST_BYTES == 0, "a part starts on a burst") legal_offset ();
    xf_require #(BEAT_BYTES == 1 << $clog2(BEAT_BYTES), "a beat is a power of two of bytes") legal_beat ();
`endif
  end
endmodule

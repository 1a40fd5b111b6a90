// The register map: a few words for the whole shell, then four for each stream from 0x100 on.
// A stream's registers count down as it moves, and take no write while a run is under way.
module xf_shell_registers #(
    parameter int WORD = 64,               // bits of the memory bus
    parameter int STREAMS = 2,             // inputs and outputs together
    parameter bit WRITABLE = 0,            // there is a word in which drivers note whose weights are loaded
    parameter logic [31:0] IDENTIFIER = 0  // tells this design from any other
) (
    input  logic                  clk,
    input  logic                  rst_n,
    // The processor's accesses, by the number of their word.
    input  logic                  write,
    input  logic [           9:0] write_index,
    input  logic [          31:0] write_data,
    input  logic [           9:0] read_index,
    output logic [          31:0] read_data,    // a cycle after its index
    // The run, as for xf_shell_control.
    output logic                  start,
    output logic                  cancel,
    input  logic                  active,
    input  logic [           4:0] status,
    input  logic [          31:0] cycles,
    // The counts of xf_shell_waits.
    input  logic [          31:0] input_waits,
    input  logic [          31:0] output_waits,
    // Each stream, as for xf_shell_channel.
    output logic [64*STREAMS-1:0] addresses,
    output logic [   STREAMS-1:0] more_beats,
    output logic [   STREAMS-1:0] more_bursts,
    input  logic [   STREAMS-1:0] beat,
    input  logic [   STREAMS-1:0] burst
);
  localparam logic [31:0] MAGIC = "XNF1";

  localparam logic [9:0] MAGIC_WORD = 0;
  localparam logic [9:0] IDENTIFIER_WORD = 1;
  localparam logic [9:0] CONTROL_WORD = 2;
  localparam logic [9:0] CYCLES_WORD = 3;
  localparam logic [9:0] INPUT_WAITS_WORD = 4;
  localparam logic [9:0] OUTPUT_WAITS_WORD = 5;
  localparam logic [9:0] LOADED_WORD = 8;
  localparam int FIRST_STREAM = 16;  // in groups of four words

  function automatic logic [31:0] only_if(logic meant, logic [31:0] word);
    only_if = {32{meant}} & word;
  endfunction

  wire commanded = write && write_index == CONTROL_WORD;
  always_ff @(posedge clk) begin
    start <= rst_n && commanded && write_data[0];
    cancel <= commanded && write_data[1];
  end

  logic [32*STREAMS-1:0] progress;  // each stream's answer to the read; zero unless it is meant

  for (genvar s = 0; s < STREAMS; s++) begin : streams
    localparam logic [7:0] GROUP = 8'(FIRST_STREAM + s);

    // A write is decoded in one cycle, and done in the next.
    wire write_is_ours = write && !active && write_index[9:2] == GROUP;
    logic [3:0] written;  // a bit for each of the four words
    logic [31:0] written_data;
    always_ff @(posedge clk) begin
      written <= 4'(write_is_ours) << write_index[1:0];
      written_data <= write_data;
    end

    logic [31:0] beats, bursts;
    xf_shell_channel #(.WORD(WORD)) channel (
        .clk, .rst_n,
        .write(written), .write_data(written_data),
        .beat(beat[s]), .burst(burst[s]),
        .address(addresses[64*s+:64]), .beats, .bursts,
        .more_beats(more_beats[s]), .more_bursts(more_bursts[s])
    );

    // Only the last two words of a group can be read.
    logic reads_beats, reads_bursts;
    always_ff @(posedge clk) begin
      reads_beats <= read_index == {GROUP, 2'd2};
      reads_bursts <= read_index == {GROUP, 2'd3};
    end
    assign progress[32*s+:32] = only_if(reads_beats, beats) | only_if(reads_bursts, bursts);

`ifndef SYNTHESIS
    // The counts are a cycle behind.
    logic beat_went, burst_went;
    always_ff @(posedge clk) {beat_went, burst_went} <= {beat[s], burst[s]};
    xf_assert #("no more beats go than were ordered") beat_is_due (
        .clk, .rst_n(active), .holds(!beat[s] || beats > 32'(beat_went)));
    xf_assert #("no more bursts go than were ordered") burst_is_due (
        .clk, .rst_n(active), .holds(!burst[s] || bursts > 32'(burst_went)));
`endif
  end

  logic reads_magic, reads_identifier, reads_status, reads_cycles, reads_input_waits, reads_output_waits;
  always_ff @(posedge clk) begin
    reads_magic <= read_index == MAGIC_WORD;
    reads_identifier <= read_index == IDENTIFIER_WORD;
    reads_status <= read_index == CONTROL_WORD;
    reads_cycles <= read_index == CYCLES_WORD;
    reads_input_waits <= read_index == INPUT_WAITS_WORD;
    reads_output_waits <= read_index == OUTPUT_WAITS_WORD;
  end

  logic [31:0] loaded;
  logic reads_loaded;
  always_ff @(posedge clk) begin
    reads_loaded <= WRITABLE && read_index == LOADED_WORD;
    if (!rst_n || !WRITABLE) loaded <= '0;
    else if (write && write_index == LOADED_WORD) loaded <= write_data;
  end

  always_comb begin
    read_data = only_if(reads_magic, MAGIC) | only_if(reads_identifier, IDENTIFIER);
    read_data |= only_if(reads_status, 32'(status)) | only_if(reads_cycles, cycles);
    read_data |= only_if(reads_input_waits, input_waits) | only_if(reads_output_waits, output_waits);
    if (WRITABLE) read_data |= only_if(reads_loaded, loaded);
    for (int s = 0; s < STREAMS; s++) read_data |= progress[32*s+:32];
  end

`ifndef SYNTHESIS
  xf_require #(FIRST_STREAM + STREAMS <= 256, "the registers of all streams fit in 4 KiB") legal_streams ();
`endif
endmodule

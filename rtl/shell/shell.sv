// Puts the core's streams on the memory bus, under the control of a few registers.
//
//   processor -> lite -> registers -> control       memory -> reader -> core -> writer -> memory
//
// Memory is read and written in bursts: one address, and then 16 words. All bursts are full, aligned and of one ID,
// which suits both AXI3 and AXI4. A buffer is therefore whole bursts long. With words of 8 bytes, 100 beats of 4 bytes
// fill 50 words, and take 4 bursts. The reader drops the 14 words that are left over, and the writer fills them with
// zeros. So each stream has two counts, of its beats and of its bursts.
//
// Streamed weights are further inputs, with a queue each. They have no counts: xf_shell_weights reads them without end.
//
// A reset must last two cycles or more: the reader and the writer follow it a cycle late.
module xf_shell #(
    parameter int WORD = 64,    // bits of the memory bus
    parameter int INPUTS = 1,   // streams from memory to the core
    parameter int OUTPUTS = 1,  // streams from the core to memory
    parameter int STREAMED = 0,  // streams of weights, which follow the inputs
    localparam int READS = INPUTS + STREAMED,
    // The bit of in_data at which each of both starts, the first lowest, and then the width of in_data.
    parameter logic [32*READS+31:0] IN_BOUNDS = {32'd784, 32'd0},
    // The same for out_data.
    parameter logic [32*OUTPUTS+31:0] OUT_BOUNDS = {32'd8, 32'd0},
    // As for xf_shell_weights.
    /* verilator lint_off UNUSEDPARAM */
    parameter logic [96*(STREAMED > 0 ? STREAMED : 1)-1:0] PARTS = '0,
    /* verilator lint_on UNUSEDPARAM */
    parameter bit WRITABLE = 0,  // as for xf_shell_registers
    // What the driver reads to tell this design from any other.
    parameter logic [31:0] IDENTIFIER = 0
) (
    input  logic              clk,
    input  logic              rst_n,
    // The registers, as an AXI4-Lite slave.
    input  logic [      11:0] s_axi_awaddr,
    input  logic              s_axi_awvalid,
    output logic              s_axi_awready,
    input  logic [      31:0] s_axi_wdata,
    input  logic [       3:0] s_axi_wstrb,
    input  logic              s_axi_wvalid,
    output logic              s_axi_wready,
    output logic [       1:0] s_axi_bresp,
    output logic              s_axi_bvalid,
    input  logic              s_axi_bready,
    input  logic [      11:0] s_axi_araddr,
    input  logic              s_axi_arvalid,
    output logic              s_axi_arready,
    output logic [      31:0] s_axi_rdata,
    output logic [       1:0] s_axi_rresp,
    output logic              s_axi_rvalid,
    input  logic              s_axi_rready,
    // Writing to memory.
    output logic              m_axi_awid,
    output logic [      63:0] m_axi_awaddr,
    output logic [       7:0] m_axi_awlen,
    output logic [       2:0] m_axi_awsize,
    output logic [       1:0] m_axi_awburst,
    output logic              m_axi_awlock,
    output logic [       3:0] m_axi_awcache,
    output logic [       2:0] m_axi_awprot,
    output logic              m_axi_awvalid,
    input  logic              m_axi_awready,
    output logic [  WORD-1:0] m_axi_wdata,
    output logic [WORD/8-1:0] m_axi_wstrb,
    output logic              m_axi_wlast,
    output logic              m_axi_wvalid,
    input  logic              m_axi_wready,
    /* verilator lint_off UNUSEDSIGNAL */
    input  logic              m_axi_bid,
    input  logic [       1:0] m_axi_bresp,
    /* verilator lint_on UNUSEDSIGNAL */
    input  logic              m_axi_bvalid,
    output logic              m_axi_bready,
    // Reading from memory.
    output logic              m_axi_arid,
    output logic [      63:0] m_axi_araddr,
    output logic [       7:0] m_axi_arlen,
    output logic [       2:0] m_axi_arsize,
    output logic [       1:0] m_axi_arburst,
    output logic              m_axi_arlock,
    output logic [       3:0] m_axi_arcache,
    output logic [       2:0] m_axi_arprot,
    output logic              m_axi_arvalid,
    input  logic              m_axi_arready,
    /* verilator lint_off UNUSEDSIGNAL */
    input  logic              m_axi_rid,
    input  logic [       1:0] m_axi_rresp,
    /* verilator lint_on UNUSEDSIGNAL */
    input  logic [  WORD-1:0] m_axi_rdata,
    input  logic              m_axi_rlast,
    input  logic              m_axi_rvalid,
    output logic              m_axi_rready,
    // The core.
    output logic                                  core_rst_n,
    output logic [   IN_BOUNDS[32*READS+:32]-1:0] in_data,
    output logic [                     READS-1:0] in_valid,
    input  logic [                     READS-1:0] in_ready,
    input  logic [OUT_BOUNDS[32*OUTPUTS+:32]-1:0] out_data,
    input  logic [                   OUTPUTS-1:0] out_valid,
    output logic [                   OUTPUTS-1:0] out_ready
);
  localparam int STREAMS = INPUTS + OUTPUTS;

  // What every burst says of itself, in AXI's codes.
  localparam logic [7:0] SIXTEEN_WORDS = 8'd15;
  localparam logic [2:0] WHOLE_WORDS = 3'($clog2(WORD / 8));
  localparam logic [1:0] INCREMENTING = 2'b01;
  localparam logic [3:0] BUFFERABLE_MODIFIABLE = 4'b0011;
  localparam logic [2:0] PLAIN_DATA = 3'b000;

  assign m_axi_awid = 1'b0;
  assign m_axi_awlen = SIXTEEN_WORDS;
  assign m_axi_awsize = WHOLE_WORDS;
  assign m_axi_awburst = INCREMENTING;
  assign m_axi_awlock = 1'b0;
  assign m_axi_awcache = BUFFERABLE_MODIFIABLE;
  assign m_axi_awprot = PLAIN_DATA;
  assign m_axi_wstrb = '1;

  assign m_axi_arid = 1'b0;
  assign m_axi_arlen = SIXTEEN_WORDS;
  assign m_axi_arsize = WHOLE_WORDS;
  assign m_axi_arburst = INCREMENTING;
  assign m_axi_arlock = 1'b0;
  assign m_axi_arcache = BUFFERABLE_MODIFIABLE;
  assign m_axi_arprot = PLAIN_DATA;

  // No burst begins without room for its answer.
  assign m_axi_bready = 1'b1;
  assign m_axi_rready = 1'b1;

  // The processor's accesses to the registers.
  logic write;
  logic [9:0] write_index, read_index;
  logic [31:0] write_data, read_data;

  // The run.
  logic start, cancel, issuing, active;
  logic read_quiet, write_quiet, read_failed, write_failed;
  logic [4:0] status;
  logic [31:0] cycles, input_waits, output_waits;

  // Each stream, the inputs first.
  logic [64*STREAMS-1:0] addresses;             // of its next burst
  logic [STREAMS-1:0] more_beats, more_bursts;  // are still to go
  logic [STREAMS-1:0] beat, burst;              // one goes now

  wire finished = more_bursts[INPUTS+:OUTPUTS] == 0;
  wire quiet = read_quiet && write_quiet;
  assign core_rst_n = active;

  // Each port of these three has the name of its signal here.
  xf_shell_lite lite (.*);
  xf_shell_registers #(.WORD(WORD), .STREAMS(STREAMS), .WRITABLE(WRITABLE), .IDENTIFIER(IDENTIFIER)) registers (.*);
  xf_shell_control control (.*);

  // The same for all that is read, and its handshake.
  logic [64*READS-1:0] read_addresses;
  logic [READS-1:0] in_due, reads_wanted, read_burst, read_valid, read_ready;
  /* verilator lint_off UNUSEDSIGNAL */
  logic [READS-1:0] read_beat;
  /* verilator lint_on UNUSEDSIGNAL */

  assign read_addresses[0+:64*INPUTS] = addresses[0+:64*INPUTS];
  assign in_due[0+:INPUTS] = more_beats[0+:INPUTS];
  assign reads_wanted[0+:INPUTS] = more_bursts[0+:INPUTS];
  assign beat[0+:INPUTS] = read_beat[0+:INPUTS];
  assign burst[0+:INPUTS] = read_burst[0+:INPUTS];
  assign in_valid[0+:INPUTS] = read_valid[0+:INPUTS];
  assign read_ready[0+:INPUTS] = in_ready[0+:INPUTS];

  if (STREAMED > 0) begin : streamed
    assign in_due[INPUTS+:STREAMED] = '1;
    assign reads_wanted[INPUTS+:STREAMED] = '1;
    xf_shell_weights #(.WORD(WORD), .STREAMS(STREAMED), .PARTS(PARTS)) weights (
        .clk, .active, .write, .write_index, .write_data,
        .addresses(read_addresses[64*INPUTS+:64*STREAMED]), .burst(read_burst[INPUTS+:STREAMED]),
        .s_valid(read_valid[INPUTS+:STREAMED]), .s_ready(read_ready[INPUTS+:STREAMED]),
        .m_valid(in_valid[INPUTS+:STREAMED]), .m_ready(in_ready[INPUTS+:STREAMED])
    );
  end

  xf_shell_waits #(.INPUTS(READS), .OUTPUTS(OUTPUTS)) waits (.*);

  xf_shell_reader #(.WORD(WORD), .STREAMS(READS), .BOUNDS(IN_BOUNDS)) reader (
      .clk, .rst_n(active), .issuing,
      .addresses(read_addresses),
      .more_beats(in_due), .more_bursts(reads_wanted),
      .beat(read_beat), .burst(read_burst),
      .quiet(read_quiet), .failed(read_failed),
      .araddr(m_axi_araddr), .arvalid(m_axi_arvalid), .arready(m_axi_arready),
      .rdata(m_axi_rdata), .rerror(m_axi_rresp[1]), .rlast(m_axi_rlast), .rvalid(m_axi_rvalid),
      .m_data(in_data), .m_valid(read_valid), .m_ready(read_ready)
  );

  xf_shell_writer #(.WORD(WORD), .STREAMS(OUTPUTS), .BOUNDS(OUT_BOUNDS)) writer (
      .clk, .rst_n(active), .issuing,
      .addresses(addresses[64*INPUTS+:64*OUTPUTS]),
      .more_beats(more_beats[INPUTS+:OUTPUTS]), .more_bursts(more_bursts[INPUTS+:OUTPUTS]),
      .beat(beat[INPUTS+:OUTPUTS]), .burst(burst[INPUTS+:OUTPUTS]),
      .quiet(write_quiet), .failed(write_failed),
      .awaddr(m_axi_awaddr), .awvalid(m_axi_awvalid), .awready(m_axi_awready),
      .wdata(m_axi_wdata), .wlast(m_axi_wlast), .wvalid(m_axi_wvalid), .wready(m_axi_wready),
      .berror(m_axi_bresp[1]), .bvalid(m_axi_bvalid),
      .s_data(out_data), .s_valid(out_valid), .s_ready(out_ready)
  );

`ifndef SYNTHESIS
  xf_require #(WORD >= 8 && WORD == (1 << $clog2(WORD)), "WORD is a power of two of bytes") legal_word ();
  xf_require #(INPUTS >= 1 && OUTPUTS >= 1, "there is an input and an output") legal_streams ();
`endif
endmodule

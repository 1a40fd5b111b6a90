// A buffer between two units. It holds DEPTH beats besides the one that it offers.
//
// It is a queue and a count of its places. A place is given back when its beat is first offered, not when that is
// taken, because the beat has then moved into the output register. So `s_ready` never waits for `m_ready`.
module xf_fifo #(
    parameter int WIDTH = 8,      // of a beat
    parameter int DEPTH = 4,      // beats that wait behind the one on offer
    parameter int BANK_BITS = 3,  // a bank of memory has 2**BANK_BITS words
    parameter int BANKS = 1,      // together more than DEPTH words; or 0, for registers in place of memory
    parameter bit BLOCK = 0,      // the banks are block RAM, not LUTs
    parameter bit ULTRA = 0,      // as for xf_ram
    parameter int LOADS = 256     // as for xf_register and xf_ram
) (
    input  logic             clk,
    input  logic             rst_n,
    input  logic [WIDTH-1:0] s_data,
    input  logic             s_valid,
    output logic             s_ready,
    output logic [WIDTH-1:0] m_data,
    output logic             m_valid,
    input  logic             m_ready
);
  wire push = s_valid && s_ready;
  wire [WIDTH-1:0] push_data = s_data;

  logic fresh;  // a beat that is on offer now was not in the cycle before
  always_ff @(posedge clk) fresh <= !m_valid || m_ready;

  xf_credit #(.DEPTH(DEPTH)) credit (.clk, .rst_n, .claim(push), .give(m_valid && fresh), .room(s_ready));

  // The two queues have the same ports.
  if (BANKS == 0) begin : g_registers
    xf_register_queue #(.WIDTH(WIDTH), .STAGES(DEPTH + 1), .LOADS(LOADS)) queue (.*);
  end else begin : g_memory
    xf_memory_queue #(
        .WIDTH(WIDTH), .BANK_BITS(BANK_BITS), .BANKS(BANKS), .BLOCK(BLOCK), .ULTRA(ULTRA), .LOADS(LOADS)
    ) queue (.*);
  end

`ifndef SYNTHESIS
  xf_require #(BANKS == 0 || (BANKS << BANK_BITS) > DEPTH, "the banks have more than DEPTH words") legal_banks ();
`endif
endmodule

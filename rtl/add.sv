// One link of a weighted sum, in each lane: result = total + ((value * factor) << SHIFT), a cycle after `total`.
//
// In LUTs the factor is one digit in radix 4: -2, -1, 0 or 1. Two links multiply by 3, say, which is -1 + (1 << 2).
// That takes one LUT for each bit from SHIFT up. The bits below are already final, and are only delayed.
// A wider factor goes to a DSP, which takes the value and the factor two cycles before `total`.
module xf_add #(
    parameter int LANES = 2,         // sums side by side
    parameter int TOTAL_BITS = 6,    // of the sum so far
    parameter bit TOTAL_SIGNED = 1,  // whether it is in two's complement
    parameter int VALUE_BITS = 5,    // of the number that is multiplied
    parameter bit VALUE_SIGNED = 1,  // whether it is in two's complement
    parameter int FACTOR_BITS = 2,   // signed; in a DSP it is as wide as a port, and the value takes the other port
    parameter int SHIFT = 2,         // the place of the product's lowest bit in the sum
    parameter int BITS = 9,          // of the result
    parameter bit REGISTERED = 1     // without, the result comes in the cycle of `total`; a DSP always has a register
) (
    input  logic                         clk,
    input  logic [ LANES*TOTAL_BITS-1:0] total,
    input  logic [ LANES*VALUE_BITS-1:0] value,
    input  logic [LANES*FACTOR_BITS-1:0] factor,
    output logic [       LANES*BITS-1:0] result
);
  localparam int WIDTH = BITS - SHIFT;  // of the adder

  for (genvar lane = 0; lane < LANES; lane++) begin : g_lane
    wire [TOTAL_BITS-1:0] own_total = total[lane*TOTAL_BITS+:TOTAL_BITS];
    wire total_sign = TOTAL_SIGNED && own_total[TOTAL_BITS-1];
    wire [BITS-1:0] so_far = BITS'($signed({total_sign, own_total}));
    wire [WIDTH-1:0] upper = so_far[BITS-1:SHIFT];

    wire [VALUE_BITS-1:0] own_value = value[lane*VALUE_BITS+:VALUE_BITS];
    wire value_sign = VALUE_SIGNED && own_value[VALUE_BITS-1];
    wire signed [VALUE_BITS:0] x = {value_sign, own_value};
    wire signed [FACTOR_BITS-1:0] times = factor[lane*FACTOR_BITS+:FACTOR_BITS];

    if (FACTOR_BITS > 2) begin : g_dsp
      localparam bit FACTOR_ON_WIDE_PORT = FACTOR_BITS > 18;
      wire [47:0] p;
      wire unused = &p;
      xf_dsp dsp (
          .clk,
          .a(FACTOR_ON_WIDE_PORT ? 27'(times) : 27'(x)),
          .b(FACTOR_ON_WIDE_PORT ? 18'(x) : 18'(times)),
          .c(48'(upper)),
          .p
      );
      assign result[lane*BITS+SHIFT+:WIDTH] = p[WIDTH-1:0];
    end else begin : g_luts
      // A negative product is added as its size inverted, and a carry into the lowest bit.
      wire odd = times[0];
      wire negative = times[1];
      wire [WIDTH:0] doubled = {WIDTH'(x), 1'b0};
      wire [WIDTH-1:0] differs;  // where the two operands of the addition differ
`ifdef XNORFLOW_XILINX
      for (genvar i = 0; i < WIDTH; i++) begin : g_bit
        // The table of one bit of the two lines after `else`.
        LUT5 #(.INIT(32'h99a566aa)) lut (
            .I0(upper[i]), .I1(doubled[i+1]), .I2(doubled[i]), .I3(odd), .I4(negative), .O(differs[i]));
      end
`else
      wire [WIDTH-1:0] size = odd ? doubled[WIDTH:1] : (negative ? doubled[WIDTH-1:0] : '0);
      assign differs = upper ^ size ^ {WIDTH{negative}};
`endif
      wire [WIDTH:0] sum;
      wire unused = sum[WIDTH];
      xf_carry #(.WIDTH(WIDTH)) carry (.propagate(differs), .given(upper), .carry_in(negative), .sum);

      xf_delay #(.WIDTH(WIDTH), .CYCLES(int'(REGISTERED))) held (
          .clk, .early(sum[WIDTH-1:0]), .late(result[lane*BITS+SHIFT+:WIDTH]));
    end

    if (SHIFT > 0 && !REGISTERED) begin : g_passed
      assign result[lane*BITS+:SHIFT] = so_far[SHIFT-1:0];
    end else if (SHIFT > 0) begin : g_finished
      logic [SHIFT-1:0] held;
      // Without `keep`, a chain of these becomes a shift register, which is slow and takes a LUT.
      (* keep *) always_ff @(posedge clk) held <= so_far[SHIFT-1:0];
      assign result[lane*BITS+:SHIFT] = held;
    end
  end

`ifndef SYNTHESIS
  xf_require #(SHIFT < BITS, "SHIFT is less than BITS") legal_shift ();
  xf_require #(FACTOR_BITS >= 2 && FACTOR_BITS <= 27, "FACTOR_BITS is from 2 to 27") legal_factor ();
  xf_require #(REGISTERED || FACTOR_BITS == 2, "a product in a DSP is REGISTERED") legal_register ();
`endif
endmodule

// xf::matvec, with weights that are loaded. A turn of its loop takes a word of a load, or makes a step of a frame.
#pragma once

#include "loaded_table.hpp"
#include "matvec.hpp"

namespace xf {

// One output's weights, from a row of the table, as Operands takes them. This is only wiring.
// In the row they are STORED_BITS each. One without a sign has a bit more in W_BITS, which stays zero.
template <typename Config, typename Row>
void weights_of(const Row& row, int pe, uint32_t (&words)[Config::WORDS]) {
#pragma HLS INLINE
  constexpr int PER_WORD = 32 / Config::W_BITS;
  for (int lane = 0; lane < Config::SIMD; lane++) {
#pragma HLS UNROLL
    const uint32_t code = row.template field<Config::STORED_BITS>((pe * Config::SIMD + lane) * Config::STORED_BITS);
    if (lane % PER_WORD == 0) words[lane / PER_WORD] = 0;
    words[lane / PER_WORD] |= code << lane % PER_WORD * Config::W_BITS;
  }
}

// With start values that are constants, the sums already hold them.
template <typename Config, typename Sums>
typename Config::Out0::Beat results_of(const Sums& sums, const Tables<>&, int) {
#pragma HLS INLINE
  using Code = typename Config::Out0::Code;
  typename Config::Out0::Beat result;
  for (int pe = 0; pe < Config::PE; pe++) {
#pragma HLS UNROLL
    result.lane[pe] = Config::THRESHOLD ? Code(sums[pe] >= 0) : Code(sums[pe]);
  }
  return result;
}

// Loaded start values are those of the RTL's netlist. They are added to what that counts, and the top bits are the
// result. With a threshold, it counts bipolar inputs as 0 and 1, and so comes to half of the sum.
template <typename Config, typename Sums, typename Starts>
typename Config::Out0::Beat results_of(const Sums& sums, const Tables<Starts>& starts, int address) {
#pragma HLS INLINE
  constexpr int BITS = Config::START_BITS;
  constexpr bool HALVED = Config::THRESHOLD && Config::In0::KIND == BIPOLAR;
  const auto row = starts.first.read(address);
  typename Config::Out0::Beat result;
  for (int pe = 0; pe < Config::PE; pe++) {
#pragma HLS UNROLL
    const ap_uint<BITS> total = row.template number<BITS>(pe * BITS) + (sums[pe] >> int(HALVED));
    result.lane[pe] = total >> (BITS - Config::Out0::BITS);
  }
  return result;
}

// Its tables are the weights and, if there are START_BITS, the start values. `starts` is then a single row: the part
// of the netlist's excess that no weight changes.
template <typename Config, typename Starts, typename Positions>
void loaded_matvec(typename Config::In0::Stream& in, typename Config::Out0::Stream& out, Orders& orders,
                   LoadWords& from, LoadWords& to, const Starts& starts, const Positions& positions) {
#pragma HLS ARRAY_PARTITION variable = starts complete dim = 2
#pragma HLS ARRAY_PARTITION variable = positions complete dim = 1
  constexpr int GROUP_OUTPUTS = Config::PE / Config::GROUPS;
  constexpr Excess EXCESS = {Config::EXCESS_OF_WEIGHT, Config::EXCESS_OF_NEGATIVE};

  ap_int<Config::SUM_BITS> sums[Config::PE];
#pragma HLS ARRAY_PARTITION variable = sums complete
  typename Config::Tables tables;
  Listener<typename Config::Load, Config::PIXELS> listener;
  MatrixSteps<Config> steps;

  do {
#pragma HLS PIPELINE II = 1 rewind style = flp
    if (listener.is_loading(orders)) {
      listener.pass(from, to, tables);
    } else {
      Operands<Config> operands[Config::GROUPS];
#pragma HLS ARRAY_PARTITION variable = operands complete
#pragma HLS AGGREGATE variable = operands compact = bit
      steps.fetch(in, operands);

      const auto row = tables.first.read(steps.address.index());
      const int start_row = Config::START_BITS > 0 ? 0 : steps.start_row(positions);
      for (int pe = 0; pe < Config::PE; pe++) {
#pragma HLS UNROLL
        uint32_t weights[Config::WORDS];
#pragma HLS ARRAY_PARTITION variable = weights complete
        weights_of<Config>(row, pe, weights);
        if (steps.beat.is_first()) sums[pe] = starts[start_row][pe];
        sums[pe] += operands[pe / GROUP_OUTPUTS].dot(weights, EXCESS);
      }
      const int start_address = (steps.position.index(positions) << Config::ROW_BITS) + steps.row.index();
      if (steps.beat.is_last()) out.write(results_of<Config>(sums, tables.later, start_address));

      if (steps.address.is_last()) listener.after_step();
      steps.advance(positions);
    }
  } while (!listener.frame_has_ended());
}

}  // namespace xf

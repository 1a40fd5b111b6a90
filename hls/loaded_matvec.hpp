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

template <typename Config, typename Start, typename Positions>
void loaded_matvec(typename Config::In0::Stream& in, typename Config::Out0::Stream& out, Orders& orders,
                   LoadWords& from, LoadWords& to,
                   const Start (&starts)[Config::CLASSES * Config::ROUNDS * Config::PASSES][Config::PE],
                   const Positions& positions) {
#pragma HLS ARRAY_PARTITION variable = starts complete dim = 2
#pragma HLS ARRAY_PARTITION variable = positions complete dim = 1
  using Code = typename Config::Out0::Code;
  constexpr int GROUP_OUTPUTS = Config::PE / Config::GROUPS;

  ap_int<Config::SUM_BITS> sums[Config::PE];
#pragma HLS ARRAY_PARTITION variable = sums complete
  typename Config::Weights weights;
  Listener<typename Config::Load> listener;
  MatrixSteps<Config> steps;
  Counter<Config::PIXELS> pixel;
  bool frame_ends;

  do {
#pragma HLS PIPELINE II = 1 rewind style = flp
    frame_ends = false;
    if (listener.is_loading(orders)) {
      listener.pass(from, to, weights);
    } else {
      Operands<Config> operands[Config::GROUPS];
#pragma HLS ARRAY_PARTITION variable = operands complete
#pragma HLS AGGREGATE variable = operands compact = bit
      steps.fetch(in, operands);

      const auto row = weights.read(steps.address.index());
      const int start_row = steps.start_row(positions);
      typename Config::Out0::Beat result;
      for (int pe = 0; pe < Config::PE; pe++) {
#pragma HLS UNROLL
        uint32_t own_weights[Config::WORDS];
#pragma HLS ARRAY_PARTITION variable = own_weights complete
        weights_of<Config>(row, pe, own_weights);
        if (steps.beat.is_first()) sums[pe] = starts[start_row][pe];
        sums[pe] += operands[pe / GROUP_OUTPUTS].dot(own_weights);
        result.lane[pe] = Config::THRESHOLD ? Code(sums[pe] >= 0) : Code(sums[pe]);
      }
      if (steps.beat.is_last()) out.write(result);

      frame_ends = steps.address.is_last() && pixel.is_last();
      listener.after_step(frame_ends);
      if (steps.address.is_last()) pixel.advance();
      steps.advance(positions);
    }
  } while (!frame_ends);
}

}  // namespace xf

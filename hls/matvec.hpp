// Matrix times vector, PE outputs by SIMD inputs in each cycle, with an optional one-bit activation.
//
// A pass goes through the BEATS beats of a vector and makes PE sums. With 6 outputs and a PE of 2 there are 3 PASSES:
// the first reads the stream and keeps the vector, and the other two read it again from memory. A grouped matrix has
// ROUNDS such vectors in a pixel, or GROUPS of them side by side in a beat.
//
// A sum does not start at zero. Its start value holds minus the threshold, so that the activation is the sum's sign,
// and the correction for padding, which depends on the pixel's class.
#pragma once

#include "counter.hpp"
#include "operands.hpp"
#include "position.hpp"

namespace xf {

// Spare lanes, at the end of a vector, may hold anything. They become zero, which the start values allow for.
template <typename Config>
void split_into_groups(const typename Config::In0::Beat& beat, bool ends_vector,
                       Operands<Config> (&operands)[Config::GROUPS]) {
#pragma HLS INLINE
  using Code = typename Config::In0::Code;
  for (int lane = 0; lane < Config::GROUPS * Config::SIMD; lane++) {
#pragma HLS UNROLL
    const bool spare = ends_vector && lane >= Config::USED_LANES;
    const Code code = spare ? Code(0) : beat.lane[lane];
    operands[lane / Config::SIMD].set(lane % Config::SIMD, code);
  }
}

// Follows the steps of a pixel, and the pixels of a map.
template <typename Config>
struct MatrixSteps {
  static constexpr int BEATS = Config::BEATS;
  static constexpr int ROWS = Config::ROUNDS * Config::PASSES;  // of start values, for each class
  static constexpr int DEPTH = ROWS * BEATS;                    // steps for each pixel

  Counter<BEATS> beat;
  Counter<Config::PASSES> pass;
  Counter<ROWS> row;
  Counter<DEPTH> address;
  Position<Config> position;

  // This step's inputs: from the stream in the first pass, and from memory in the others.
  void fetch(typename Config::In0::Stream& in, Operands<Config> (&operands)[Config::GROUPS]) const {
#pragma HLS INLINE
    static Operands<Config> vector[BEATS][Config::GROUPS];
#pragma HLS ARRAY_PARTITION variable = vector complete dim = 2
#pragma HLS AGGREGATE variable = vector compact = bit
#pragma HLS DEPENDENCE variable = vector inter RAW distance = BEATS true
    if (pass.is_first()) split_into_groups<Config>(in.read(), beat.is_last(), operands);
    for (int group = 0; group < Config::GROUPS; group++) {
#pragma HLS UNROLL
      if (!pass.is_first()) {
        operands[group] = vector[beat.index()][group];
      } else if (Config::PASSES > 1) {
        vector[beat.index()][group] = operands[group];
      }
    }
  }

  template <typename Positions>
  int start_row(const Positions& positions) const {
#pragma HLS INLINE
    return position.index(positions) * ROWS + row.index();
  }

  template <typename Positions>
  void advance(const Positions& positions) {
#pragma HLS INLINE
    if (beat.is_last()) {
      pass.advance();
      row.advance();
    }
    if (address.is_last()) position.advance(positions);
    beat.advance();
    address.advance();
  }
};

template <typename Config, typename Start, typename Positions>
void matvec(typename Config::In0::Stream& in, typename Config::Out0::Stream& out,
            const uint32_t (&weights)[Config::ROUNDS * Config::PASSES * Config::BEATS][Config::PE][Config::WORDS],
            const Start (&starts)[Config::CLASSES * Config::ROUNDS * Config::PASSES][Config::PE],
            const Positions& positions) {
#pragma HLS ARRAY_PARTITION variable = weights complete dim = 2
#pragma HLS ARRAY_PARTITION variable = weights complete dim = 3
#pragma HLS ARRAY_PARTITION variable = starts complete dim = 2
#pragma HLS ARRAY_PARTITION variable = positions complete dim = 1
  using Code = typename Config::Out0::Code;
  constexpr int GROUP_OUTPUTS = Config::PE / Config::GROUPS;
  constexpr int64_t STEPS = int64_t(Config::PIXELS) * MatrixSteps<Config>::DEPTH;

  ap_int<Config::SUM_BITS> sums[Config::PE];
#pragma HLS ARRAY_PARTITION variable = sums complete
  MatrixSteps<Config> steps;

  for (int64_t step = 0; step < STEPS; step++) {
#pragma HLS PIPELINE II = 1 rewind style = flp
    Operands<Config> operands[Config::GROUPS];
#pragma HLS ARRAY_PARTITION variable = operands complete
#pragma HLS AGGREGATE variable = operands compact = bit
    steps.fetch(in, operands);

    const int start_row = steps.start_row(positions);
    typename Config::Out0::Beat result;
    for (int pe = 0; pe < Config::PE; pe++) {
#pragma HLS UNROLL
      if (steps.beat.is_first()) sums[pe] = starts[start_row][pe];
      sums[pe] += operands[pe / GROUP_OUTPUTS].dot(weights[steps.address.index()][pe]);
      result.lane[pe] = Config::THRESHOLD ? Code(sums[pe] >= 0) : Code(sums[pe]);
    }
    if (steps.beat.is_last()) out.write(result);
    steps.advance(positions);
  }
}

}  // namespace xf

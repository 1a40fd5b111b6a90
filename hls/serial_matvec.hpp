// A whole matrix times a vector, in DIGITS cycles: one for each digit of the inputs, the highest first.
//
// The weights are constants that no step changes, so the products become wiring, and the adders are only as wide as a
// digit needs. With digits of two bits, a weight of 5 and the input 45, which is 10 11 01:
//
//   5 * 2 = 10,  then  4 * 10 + 5 * 3 = 55,  then  4 * 55 + 5 * 1 = 225
//
// The start values are those of xf::matvec.
#pragma once

#include "counter.hpp"
#include "operands.hpp"
#include "position.hpp"

namespace xf {

// The highest digit has the input's sign, and the others have none.
template <typename Config>
ap_int<Config::DIGIT_BITS + 1> digit_of(typename Config::In0::Code code, int step) {
#pragma HLS INLINE
  const int64_t from_here_up = Config::In0::decode(code).to_int64() >> Config::DIGIT_BITS * (Config::DIGITS - 1 - step);
  return step == 0 ? from_here_up : from_here_up & ((int64_t(1) << Config::DIGIT_BITS) - 1);
}

template <typename Config, typename Start, typename Positions>
void serial_matvec(typename Config::In0::Stream& in, typename Config::Out0::Stream& out,
                   const uint32_t (&weights)[1][Config::PE][Config::WORDS],
                   const Start (&starts)[Config::CLASSES][Config::PE], const Positions& positions) {
#pragma HLS ARRAY_PARTITION variable = weights complete dim = 0
#pragma HLS ARRAY_PARTITION variable = starts complete dim = 2
#pragma HLS ARRAY_PARTITION variable = positions complete dim = 1
  using Code = typename Config::Out0::Code;
  using Sum = ap_int<Config::SUM_BITS>;
  constexpr int GROUP_OUTPUTS = Config::PE / Config::GROUPS;
  constexpr int64_t STEPS = int64_t(Config::PIXELS) * Config::DIGITS;

  typename Config::In0::Beat vector;
  Sum sums[Config::PE];
#pragma HLS ARRAY_PARTITION variable = sums complete
  Counter<Config::DIGITS> digit;
  Position<Config> position;

  for (int64_t step = 0; step < STEPS; step++) {
#pragma HLS PIPELINE II = 1 rewind style = flp
    if (digit.is_first()) vector = in.read();

    typename Config::Out0::Beat result;
    for (int pe = 0; pe < Config::PE; pe++) {
#pragma HLS UNROLL
      int64_t sum = digit.is_first() ? 0 : sums[pe].to_int64() * (int64_t(1) << Config::DIGIT_BITS);
      for (int lane = 0; lane < Config::SIMD; lane++) {
#pragma HLS UNROLL
        const auto code = vector.lane[pe / GROUP_OUTPUTS * Config::SIMD + lane];
        const int weight = weight_of<Config::W_BITS>(weights[0][pe], lane);
        const int factor = Config::W_BITS > 1 ? weight : weight ? 1 : -1;
        sum += digit_of<Config>(code, digit.index()).to_int64() * factor;
      }
      sums[pe] = sum;
      const Sum whole = sum + starts[position.index(positions)][pe];
      result.lane[pe] = Config::THRESHOLD ? Code(whole >= 0) : Code(whole);
    }

    if (digit.is_last()) {
      out.write(result);
      position.advance(positions);
    }
    digit.advance();
  }
}

}  // namespace xf

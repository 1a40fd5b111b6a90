// xf::add and xf::rescale, with numbers that are loaded.
//
// There is one table. A lane's number in it is, from the lowest bit: DIGITS digits of each input's multiplier, the
// offset and, for a rescale, the least and the greatest result. All are signed, each digit too. So with digits of two
// bits, 6 is stored as -2, -2 and 1: -2 - 8 + 16.
#pragma once

#include <type_traits>

#include "lane_table.hpp"
#include "rescale.hpp"

namespace xf {

// Read as one unsigned number, the digits are too large by twice each sign bit that is set.
template <typename Config, typename Row>
ap_int<Config::MULTIPLIER_BITS> multiplier_at(const Row& row, int first) {
#pragma HLS INLINE
  constexpr int BITS = Config::DIGITS * Config::DIGIT_BITS;
  const ap_uint<BITS> digits = row.template number<BITS>(first);
  ap_uint<BITS + 1> excess = 0;
  for (int above_sign = Config::DIGIT_BITS; above_sign <= BITS; above_sign += Config::DIGIT_BITS) {
#pragma HLS UNROLL
    excess[above_sign] = bool(digits[above_sign - 1]);
  }
  return digits - excess;
}

// An add's result.
template <typename Config, typename Row>
ap_int<Config::SUM_BITS> finished(ap_int<Config::SUM_BITS> sum, const Row&, int, std::false_type) {
#pragma HLS INLINE
  return sum;
}

// A rescale's, whose limits begin at `first`.
template <typename Config, typename Row>
auto finished(ap_int<Config::SUM_BITS> sum, const Row& row, int first, std::true_type) {
#pragma HLS INLINE
  constexpr int BITS = Config::LIMIT_BITS;
  return rounded_and_clipped<Config>(sum, row.template number<BITS>(first), row.template number<BITS>(first + BITS));
}

// The class is there to unpack Config::Inputs, so that a function can take one stream for each format.
template <typename Config, typename = typename Config::Inputs>
struct LoadedSum;

template <typename Config, typename... In>
struct LoadedSum<Config, Formats<In...>> {
  using Out = typename Config::Out0;
  using Table = typename Config::Tables::First;
  static constexpr int INPUTS = sizeof...(In);
  static constexpr int FACTOR_BITS = Config::DIGITS * Config::DIGIT_BITS;

  template <typename Positions>
  static void run(typename In::Stream&... ins, typename Out::Stream& out, Orders& orders, LoadWords& from,
                  LoadWords& to, const Positions& positions) {
#pragma HLS ARRAY_PARTITION variable = positions complete dim = 1
    typename Config::Tables tables;
    Listener<typename Config::Load, Out::BEATS> listener;
    Cursor<Config> cursor;

    do {
#pragma HLS PIPELINE II = 1 rewind style = flp
      if (listener.is_loading(orders)) {
        listener.pass(from, to, tables);
      } else {
        out.write(sum_of(ins.read()..., tables.first.read(Table::address(cursor, positions))));
        cursor.advance(positions);
        listener.after_step();
      }
    } while (!listener.frame_has_ended());
  }

  static typename Out::Beat sum_of(const typename In::Beat&... beats, const typename Table::Found& row) {
#pragma HLS INLINE
    typename Out::Beat result;
    for (int lane = 0; lane < Out::LANES; lane++) {
#pragma HLS UNROLL
      const ap_int<Config::VALUE_BITS> values[INPUTS] = {In::decode(beats.lane[lane])...};
#pragma HLS ARRAY_PARTITION variable = values complete
      const int first = lane * Table::BITS;
      const int offset_at = first + INPUTS * FACTOR_BITS;
      ap_int<Config::SUM_BITS> sum = 0;
      if (Config::OFFSET_BITS > 0) sum = row.template number<max(1, Config::OFFSET_BITS)>(offset_at);
      for (int input = 0; input < INPUTS; input++) {
#pragma HLS UNROLL
        sum += values[input] * multiplier_at<Config>(row, first + input * FACTOR_BITS);
      }
      const std::integral_constant<bool, Config::RESCALES> rescales;
      result.lane[lane] = Out::encode(finished<Config>(sum, row, offset_at + Config::OFFSET_BITS, rescales));
    }
    return result;
  }
};

template <typename Config, typename... Arguments>
void loaded_sum(Arguments&... arguments) {
#pragma HLS INLINE
  LoadedSum<Config>::run(arguments...);
}

}  // namespace xf

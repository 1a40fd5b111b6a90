// Multiplies, adds, rounds away the low SHIFT bits and clips.
#pragma once

#include "pointwise.hpp"

namespace xf {

// Whether to add one to the floor of sum / 2^SHIFT.
//
// Every rounding mode depends on four facts alone, so ROUNDS_UP is a table of 16 bits. With a SHIFT of 2, the sum 10
// stands for 2.5: it is not negative, its floor is even, the half's bit is set and the rest is zero. That is bit 2 of
// the table, which is 1 to round halves up and 0 to round them to even.
template <typename Config>
bool rounds_up(ap_int<Config::SUM_BITS> sum) {
#pragma HLS INLINE
  constexpr int SHIFT = Config::SHIFT;
  // Two zeros below the fraction give it a half's bit and a rest even when SHIFT is 0.
  const ap_uint<SHIFT + 2> fraction = ap_uint<SHIFT + 2>(sum) << 2;

  const bool negative = sum < 0;
  const bool odd = sum[SHIFT];
  const bool half = fraction[SHIFT + 1];
  const bool rest = ap_uint<SHIFT + 1>(fraction) != 0;
  const int bit = 8 * negative + 4 * odd + 2 * half + rest;
  return Config::ROUNDS_UP >> bit & 1;
}

// Holds a rounded sum, and a limit.
template <typename Config>
using Whole = ap_int<max(Config::SUM_BITS - Config::SHIFT + 1, Config::LIMIT_BITS)>;

template <typename Config>
Whole<Config> rounded_and_clipped(ap_int<Config::SUM_BITS> sum, Whole<Config> least, Whole<Config> most) {
#pragma HLS INLINE
  const Whole<Config> rounded = (sum >> Config::SHIFT) + int(rounds_up<Config>(sum));
  Whole<Config> clipped = rounded;
  if (rounded < least) clipped = least;
  if (rounded > most) clipped = most;
  return clipped;
}

template <typename Config, typename Multipliers, typename Offsets, typename Low, typename High, typename Positions>
void rescale(typename Config::In0::Stream& in, typename Config::Out0::Stream& out, const Multipliers& multipliers,
             const Offsets& offsets, const Low& low, const High& high, const Positions& positions) {
#pragma HLS ARRAY_PARTITION variable = multipliers complete dim = 3
#pragma HLS ARRAY_PARTITION variable = multipliers complete dim = 5
#pragma HLS ARRAY_PARTITION variable = offsets complete dim = 3
#pragma HLS ARRAY_PARTITION variable = offsets complete dim = 5
#pragma HLS ARRAY_PARTITION variable = low complete dim = 3
#pragma HLS ARRAY_PARTITION variable = low complete dim = 5
#pragma HLS ARRAY_PARTITION variable = high complete dim = 3
#pragma HLS ARRAY_PARTITION variable = high complete dim = 5
#pragma HLS ARRAY_PARTITION variable = positions complete dim = 1
  using In = typename Config::In0;
  using Out = typename Config::Out0;
  constexpr int SUM_BITS = Config::SUM_BITS;

  Cursor<Config> cursor;

  for (int step = 0; step < Out::BEATS; step++) {
#pragma HLS PIPELINE II = 1 rewind style = flp
    const typename In::Beat codes = in.read();
    typename Out::Beat result;
    for (int lane = 0; lane < Out::LANES; lane++) {
#pragma HLS UNROLL
      const auto multiplier = look_up<Config::MULTIPLIER_BITS>(multipliers, cursor, positions, lane);
      const auto offset = look_up<SUM_BITS>(offsets, cursor, positions, lane);
      const auto least = look_up<Config::LIMIT_BITS>(low, cursor, positions, lane);
      const auto most = look_up<Config::LIMIT_BITS>(high, cursor, positions, lane);

      const ap_int<SUM_BITS> sum = In::decode(codes.lane[lane]) * multiplier + offset;
      result.lane[lane] = Out::encode(rounded_and_clipped<Config>(sum, least, most));
    }
    out.write(result);
    cursor.advance(positions);
  }
}

}  // namespace xf

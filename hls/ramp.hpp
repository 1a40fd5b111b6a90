// A function of each channel that changes only from the input `first` to `last`, as a table.
//
// The input is clipped to that ramp. Its lowest INDEX_BITS then tell the ramp's inputs apart, and choose the level.
#pragma once

#include "pointwise.hpp"

namespace xf {

template <typename Config, typename First, typename Last, typename Levels, typename Positions>
void ramp(typename Config::In0::Stream& in, typename Config::Out0::Stream& out, const First& first, const Last& last,
          const Levels& levels, const Positions& positions) {
#pragma HLS ARRAY_PARTITION variable = first complete dim = 3
#pragma HLS ARRAY_PARTITION variable = first complete dim = 5
#pragma HLS ARRAY_PARTITION variable = last complete dim = 3
#pragma HLS ARRAY_PARTITION variable = last complete dim = 5
#pragma HLS ARRAY_PARTITION variable = levels complete dim = 3
#pragma HLS ARRAY_PARTITION variable = levels complete dim = 5
#pragma HLS ARRAY_PARTITION variable = positions complete dim = 1
  using In = typename Config::In0;
  using Out = typename Config::Out0;
  constexpr int END_BITS = In::BITS + 1;
  constexpr int LEVEL_BITS = Out::BITS + 1;

  Cursor<Config> cursor;

  for (int step = 0; step < Out::BEATS; step++) {
#pragma HLS PIPELINE II = 1 rewind style = flp
    const typename In::Beat codes = in.read();
    typename Out::Beat result;
    for (int lane = 0; lane < Out::LANES; lane++) {
#pragma HLS UNROLL
      const auto lowest = look_up<END_BITS>(first, cursor, positions, lane);
      const auto highest = look_up<END_BITS>(last, cursor, positions, lane);
      ap_int<END_BITS> value = In::decode(codes.lane[lane]);
      if (value < lowest) value = lowest;
      if (value > highest) value = highest;
      const ap_uint<Config::INDEX_BITS> index = value;
      result.lane[lane] = Out::encode(look_up<LEVEL_BITS>(levels, cursor, positions, lane, index));
    }
    out.write(result);
    cursor.advance(positions);
  }
}

}  // namespace xf

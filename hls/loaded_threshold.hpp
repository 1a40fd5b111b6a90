// A step function for each channel, by a binary search among tests that are loaded.
//
// There is a table for each probe. Its entry is the results of the probes before it, the first highest, and all the
// results together are the output's code. With LEVELS they are an entry of one more table, which holds that code.
// A test is a threshold in the input's code, and a bit above it that turns the result round.
#pragma once

#include "lane_table.hpp"

namespace xf {

template <typename In>
bool passes(typename In::Code code, uint64_t test) {
#pragma HLS INLINE
  // With their sign bits inverted, signed numbers compare as unsigned ones.
  constexpr uint64_t SIGN = uint64_t(In::KIND == SIGNED) << (In::BITS - 1);
  const uint64_t threshold = test & ~uint64_t(0) >> (64 - In::BITS);
  const bool inverts = test >> In::BITS;
  return ((code.to_uint64() ^ SIGN) >= (threshold ^ SIGN)) != inverts;
}

template <typename Config, typename Positions>
void search(const Tables<>&, const Cursor<Config>&, const Positions&, const typename Config::In0::Beat&,
            uint64_t (&)[Config::In0::LANES]) {
#pragma HLS INLINE
}

template <typename Config, typename Positions, typename Table, typename... Later>
void search(const Tables<Table, Later...>& tables, const Cursor<Config>& cursor, const Positions& positions,
            const typename Config::In0::Beat& codes, uint64_t (&results)[Config::In0::LANES]) {
#pragma HLS INLINE
  using In = typename Config::In0;
  constexpr bool HOLDS_LEVELS = Config::LEVELS && sizeof...(Later) == 0;
  uint64_t found[In::LANES];
#pragma HLS ARRAY_PARTITION variable = found complete
  tables.first.look_up(Table::address(cursor, positions), results, found);
  for (int lane = 0; lane < In::LANES; lane++) {
#pragma HLS UNROLL
    results[lane] = HOLDS_LEVELS ? found[lane] : 2 * results[lane] + passes<In>(codes.lane[lane], found[lane]);
  }
  search(tables.later, cursor, positions, codes, results);
}

template <typename Config, typename Positions>
void loaded_threshold(typename Config::In0::Stream& in, typename Config::Out0::Stream& out, Orders& orders,
                      LoadWords& from, LoadWords& to, const Positions& positions) {
#pragma HLS ARRAY_PARTITION variable = positions complete dim = 1
  using Out = typename Config::Out0;

  typename Config::Tables tables;
  Listener<typename Config::Load, Out::BEATS> listener;
  Cursor<Config> cursor;

  do {
#pragma HLS PIPELINE II = 1 rewind style = flp
    if (listener.is_loading(orders)) {
      listener.pass(from, to, tables);
    } else {
      uint64_t results[Out::LANES] = {};
#pragma HLS ARRAY_PARTITION variable = results complete
      search(tables, cursor, positions, in.read(), results);
      typename Out::Beat result;
      for (int lane = 0; lane < Out::LANES; lane++) {
#pragma HLS UNROLL
        result.lane[lane] = results[lane];
      }
      out.write(result);
      cursor.advance(positions);
      listener.after_step();
    }
  } while (!listener.frame_has_ended());
}

}  // namespace xf

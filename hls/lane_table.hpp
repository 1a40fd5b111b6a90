// A loaded table of numbers that depend on a pixel's class and on the channel, laid out as the RTL has them.
//
// An address is the class, the beat and the entry, side by side. With one entry, a row has a number of BITS bits for each
// lane. With several, each lane has a memory of its own, so that it can choose its own entry.
#pragma once

#include "loaded_table.hpp"
#include "pointwise.hpp"

namespace xf {

template <typename Memory, int CLASSES, int BEAT_BITS, int ENTRIES, int BITS_>
struct LaneTable : Memory {
  static constexpr int BITS = BITS_;

  // The address of the cursor's first entry.
  template <typename Config, typename Positions>
  static int address(const Cursor<Config>& cursor, const Positions& positions) {
#pragma HLS INLINE
    const int pixel_class = CLASSES > 1 ? cursor.position.index(positions) : 0;
    const int beat = BEAT_BITS > 0 ? cursor.beat.index() : 0;
    return ((pixel_class << BEAT_BITS) + beat) * ENTRIES;
  }

  // Each lane's number, at its own entry.
  template <int LANES>
  void look_up(int first, const uint64_t (&entries)[LANES], uint64_t (&numbers)[LANES]) const {
#pragma HLS INLINE
    typename Memory::Found row;
    for (int lane = 0; lane < LANES; lane++) {
#pragma HLS UNROLL
      if (ENTRIES > 1) row = this->read(first + int(entries[lane]), lane);
      if (ENTRIES == 1 && lane == 0) row = this->read(first);
      numbers[lane] = row.template field<BITS>(ENTRIES > 1 ? 0 : lane * BITS);
    }
  }
};

}  // namespace xf

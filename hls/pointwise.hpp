// What the layers share that make each element from the same element of their inputs.
#pragma once

#include "counter.hpp"
#include "position.hpp"

namespace xf {

// Follows the beats of a frame: which pixel it is, and which beat of that pixel.
// With a RUN other than 0, that many pixels come with one beat, and then again with the next.
template <typename Config>
struct Cursor {
  Position<Config> position;
  Counter<Config::Out0::BEATS_PER_VECTOR> beat;
  Counter<max(1, Config::RUN)> in_run;

  template <typename Positions>
  void advance(const Positions& positions) {
#pragma HLS INLINE
    if (Config::RUN > 0 || beat.is_last()) position.advance(positions);
    if (in_run.is_last()) beat.advance();
    in_run.advance();
  }
};

// The constant of BITS bits for one lane of the cursor's beat.
//
// A table is [class][beat][lane][entry][word]. An axis along which nothing changes has one row: a multiplier that is
// the same for all pixels has one class. A constant of over 32 bits is several words, the lowest first.
// All lanes and words are read in one cycle, so the caller partitions dimensions 3 and 5.
template <int BITS, typename Config, typename Positions, typename Word, int CLASSES, int BEATS, int LANES, int ENTRIES,
          int WORDS>
ap_int<BITS> look_up(const Word (&table)[CLASSES][BEATS][LANES][ENTRIES][WORDS], const Cursor<Config>& cursor,
                     const Positions& positions, int lane, int entry = 0) {
#pragma HLS INLINE
  const int pixel_class = CLASSES > 1 ? cursor.position.index(positions) : 0;
  const int beat = BEATS > 1 ? cursor.beat.index() : 0;
  if (WORDS == 1) return table[pixel_class][beat][lane][entry][0];

  ap_int<32 * WORDS> number = 0;
  for (int word = 0; word < WORDS; word++) {
#pragma HLS UNROLL
    number.range(32 * word + 31, 32 * word) = table[pixel_class][beat][lane][entry][word];
  }
  return number;
}

}  // namespace xf

// Takes the largest value, or the sum, of each tile: one axis after another, the innermost first.
//
// Each axis is a stage with a line of partial results. For tiles of 2 by 2, the first stage merges each two pixels of
// a row, and passes on one. The second keeps a row of those, merges the next row into it, and passes that on.
// A line holds one beat for each that reaches its stage until the same tile comes round again.
// If a beat holds several pixels of one tile, those are merged before the first stage.
#pragma once

#include "counter.hpp"
#include "sequencer.hpp"
#include "storage.hpp"

namespace xf {

// A lane that is `falling` takes the least value, since what follows it turns the order round.
template <typename Config, typename Code>
Code merged(Code latest_code, Code earlier_code, bool falling) {
#pragma HLS INLINE
  using Out = typename Config::Out0;
  const typename Out::Value latest = Out::decode(latest_code);
  const typename Out::Value earlier = Out::decode(earlier_code);
  const bool latest_wins = (latest > earlier) != falling;
  return Config::SUM ? Out::encode(latest + earlier) : (latest_wins ? latest_code : earlier_code);
}

// Merges `beat` with its tile's partial result, unless it opens the tile, and keeps that for the tile's next position.
template <typename Config, typename Line, typename Place, typename Falling>
void merge(Line& line, Place& place, bool opens, const Falling& falling, typename Config::Out0::Beat& beat) {
#pragma HLS INLINE
  using Out = typename Config::Out0;
  const typename Out::Beat partial = line[place.index()];
  for (int lane = 0; lane < Out::LANES; lane++) {
#pragma HLS UNROLL
    if (!opens) beat.lane[lane] = merged<Config>(beat.lane[lane], partial.lane[lane], falling[lane]);
  }
  line[place.index()] = beat;
  place.advance();
}

template <typename Config, typename Lengths, typename Rules, typename Falling>
void pool(typename Config::In0::Stream& in, typename Config::Out0::Stream& out, const Lengths& lengths,
          const Rules& rules, const Falling& falling) {
#pragma HLS ARRAY_PARTITION variable = lengths complete dim = 0
#pragma HLS ARRAY_PARTITION variable = rules complete dim = 0
#pragma HLS ARRAY_PARTITION variable = falling complete dim = 2
  using In = typename Config::In0;
  using Out = typename Config::Out0;
  using Word = typename Out::Beat;
  constexpr int STAGES = Config::STAGES;
  constexpr int CHANNELS = Config::CHANNELS;      // of a pixel, as far as they are in a beat
  constexpr int MERGED = In::LANES / Out::LANES;  // pixels of a beat that share a tile
  constexpr int LENGTH_0 = Config::LENGTH_0;
  constexpr int LENGTH_1 = Config::LENGTH_1;
  constexpr int LENGTH_2 = Config::LENGTH_2;
  // The control word's fields, one of each for each stage.
  constexpr int OPENS = 0;
  constexpr int CLOSES = STAGES;

  static Word line_0[LENGTH_0];
#pragma HLS AGGREGATE variable = line_0 compact = bit
  bind_storage(line_0, InUltraRam<LENGTH_0 == Config::ULTRA_LENGTH>());
  static Word line_1[LENGTH_1];
#pragma HLS AGGREGATE variable = line_1 compact = bit
  bind_storage(line_1, InUltraRam<LENGTH_1 == Config::ULTRA_LENGTH>());
  static Word line_2[LENGTH_2];
#pragma HLS AGGREGATE variable = line_2 compact = bit
  bind_storage(line_2, InUltraRam<LENGTH_2 == Config::ULTRA_LENGTH>());
  // A line works from any place, so these need no reset.
  static Counter<LENGTH_0> place_0;
  static Counter<LENGTH_1> place_1;
  static Counter<LENGTH_2> place_2;
  Sequencer<Config> loops;

  for (int step = 0; step < In::BEATS; step++) {
#pragma HLS PIPELINE II = 1 rewind style = flp
#pragma HLS DEPENDENCE variable = line_0 inter RAW distance = LENGTH_0 true
#pragma HLS DEPENDENCE variable = line_1 inter RAW distance = LENGTH_1 true
#pragma HLS DEPENDENCE variable = line_2 inter RAW distance = LENGTH_2 true
    int control[max(1, 2 * STAGES)];
#pragma HLS ARRAY_PARTITION variable = control complete
    loops.decode(rules, control);
    const int in_pixel = loops.position(0);

    const typename In::Beat codes = in.read();
    Word beat;
    for (int lane = 0; lane < Out::LANES; lane++) {
#pragma HLS UNROLL
      const int first = lane / CHANNELS * MERGED * CHANNELS + lane % CHANNELS;
      beat.lane[lane] = recode<In, Out>(codes.lane[first]);
      for (int pixel = 1; pixel < MERGED; pixel++) {
#pragma HLS UNROLL
        const typename Out::Code next = recode<In, Out>(codes.lane[first + pixel * CHANNELS]);
        beat.lane[lane] = merged<Config>(next, beat.lane[lane], falling[in_pixel][lane]);
      }
    }

    bool passes = true;  // every stage so far has closed its tile
    for (int stage = 0; stage < STAGES; stage++) {
#pragma HLS UNROLL
      const bool opens = control[OPENS + stage];
      if (passes && stage == 0) merge<Config>(line_0, place_0, opens, falling[in_pixel], beat);
      if (passes && stage == 1) merge<Config>(line_1, place_1, opens, falling[in_pixel], beat);
      if (passes && stage == 2) merge<Config>(line_2, place_2, opens, falling[in_pixel], beat);
      passes = passes && control[CLOSES + stage];
    }
    if (passes) out.write(beat);
    loops.advance(lengths);
  }
}

}  // namespace xf

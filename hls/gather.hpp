// Keeps the latest words of a map in a ring, and reads them in the order that a sequencer gives.
//
// A word is one beat of the input. A window of 3 over the words a b c d is the reads a b c, b c d: after c the address
// jumps back by one, a is freed, and d is needed. With PORTS copies of the ring, a beat holds that many taps.
// If SUMMED, a beat is the sum of a run of words.
//
// In each cycle the unit may take a word in and, apart from that, make a step. It takes in the first rows of the next
// frame during the last steps of this one, or else every frame would begin with a wait for them. That is why the
// ring's counts are static: they outlive the call.
#pragma once

#include "sequencer.hpp"
#include "storage.hpp"
#include "window_lanes.hpp"

namespace xf {

// The place `distance` words after `place`. Both are less than DEPTH.
template <int DEPTH>
int around_ring(int place, int distance) {
#pragma HLS INLINE
  const int sum = place + distance;
  return sum < DEPTH ? sum : sum - DEPTH;
}

// Each copy of the ring is turned by its entry of `starts`, so that one address finds a different tap in each.
// `fill` holds the padding's values, by word of a pixel and lane.
template <typename Config, typename Lengths, typename Rules, typename Starts, typename Fill>
void gather(typename Config::In0::Stream& in, typename Config::Out0::Stream& out, const Lengths& lengths,
            const Rules& rules, const Starts& starts, const Fill& fill) {
#pragma HLS ARRAY_PARTITION variable = lengths complete dim = 0
#pragma HLS ARRAY_PARTITION variable = rules complete dim = 0
#pragma HLS ARRAY_PARTITION variable = starts complete dim = 0
#pragma HLS ARRAY_PARTITION variable = fill complete dim = 2
  using In = typename Config::In0;
  using Out = typename Config::Out0;
  using Word = typename In::Beat;
  constexpr int PORTS = Config::PORTS;
  constexpr int DEPTH = Config::DEPTH;
  constexpr int GROUP_LANES = In::LANES / Config::GROUPS;
  enum Field {
    JUMP,       // from this step's address to the next
    NEEDS,      // minus the number of further words that the next step needs
    FREES,      // minus the number of words that no later step reads
    COMPLETES,  // this step reads the last term of a sum
    PADDED,     // one for each port: its tap is outside the map
  };

  static Word ring[PORTS][DEPTH];
#pragma HLS ARRAY_PARTITION variable = ring complete dim = 1
#pragma HLS AGGREGATE variable = ring compact = bit
  bind_storage(ring, InUltraRam<Config::ULTRA>());
  static int tail = 0;  // where the next word goes
#pragma HLS RESET variable = tail
  static int address = 0;  // where the next step reads
#pragma HLS RESET variable = address
  static int held = 0;  // words that have come and are not freed
#pragma HLS RESET variable = held
  static int missing = Config::FIRST_NEED;  // words that the next step waits for
#pragma HLS RESET variable = missing
  static bool just_written = false;
#pragma HLS RESET variable = just_written

  typename Out::Code sums[Out::LANES];
#pragma HLS ARRAY_PARTITION variable = sums complete
  Sequencer<Config> loops;
  bool opens_sum = true;
  bool frame_ends;

  do {
#pragma HLS PIPELINE II = 1 rewind style = flp
#pragma HLS DEPENDENCE variable = ring inter RAW distance = 2 true
#pragma HLS DEPENDENCE variable = ring intra false
    // Judged before the step frees anything, so that no place is read and written in one cycle.
    const bool has_room = held < DEPTH;

    frame_ends = false;
    if (missing <= 0) {
      int control[PADDED + PORTS];
#pragma HLS ARRAY_PARTITION variable = control complete
      loops.decode(rules, control);
      const int in_pixel = loops.position(Config::ROUND_LOOP) * Config::RUN + loops.position(0);

      typename Out::Beat result;
      for (int port = 0; port < PORTS; port++) {
#pragma HLS UNROLL
        const bool padded = control[PADDED + port];
        Word word;
        if (!padded) word = ring[port][address];
        for (int lane = 0; lane < In::LANES; lane++) {
#pragma HLS UNROLL
          const int place = window_lane<PORTS, GROUP_LANES>(port, lane);
          const typename In::Value padding = fill[in_pixel][lane];
          const typename In::Value value = padded ? padding : In::decode(word.lane[lane]);
          sums[place] = opens_sum ? Out::encode(value) : Out::encode(sums[place] + value);
          result.lane[place] = sums[place];
        }
      }
      const bool completes = !Config::SUMMED || control[COMPLETES];
      if (completes) out.write(result);
      opens_sum = completes;

      address = around_ring<DEPTH>(address, control[JUMP]);
      missing -= control[NEEDS];
      held += control[FREES];
      frame_ends = loops.advance(lengths);
    }

    // A word counts one cycle late, which gives the memory two cycles from a write to the first read of it.
    if (just_written) missing--;

    // A read that blocked would hold up the steps whose words are here, and with them a frame's last results.
    Word arrival;
    just_written = has_room && in.read_nb(arrival);
    if (just_written) {
      for (int port = 0; port < PORTS; port++) {
#pragma HLS UNROLL
        ring[port][around_ring<DEPTH>(tail, starts[port])] = arrival;
      }
      tail = around_ring<DEPTH>(tail, 1);
      held++;
    }
  } while (!frame_ends);
}

}  // namespace xf

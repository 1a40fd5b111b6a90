// Gives a whole window in every cycle, with no pause at the end of a row or of a frame.
//
// Each word that comes is dealt to the queues of the taps that will show it. A tap that only shows what another showed
// some windows ago has no queue, and follows that one through a delay line. For a padded kernel of three over a b c d,
// the last tap's queue gets b c d, the middle one's gets a b c d, and the first tap follows the middle one.
//
// In each cycle the unit may take a word in and, apart from that, give a window. It takes in the first rows of the
// next frame during the last windows of this one, so all that belongs to the writer's side outlives the call.
#pragma once

#include "counter.hpp"
#include "sequencer.hpp"
#include "window_lanes.hpp"

namespace xf {

// Where each of several queues is read, or where each is written.
template <int QUEUES, int DEPTH>
class Pointers {
 public:
  Pointers() {
#pragma HLS INLINE
#pragma HLS ARRAY_PARTITION variable = places complete
  }

  // Gives a queue's place, and moves on.
  int next(int queue) {
#pragma HLS INLINE
    const int place = places[queue].index();
    places[queue].advance();
    return place;
  }

 private:
  Counter<DEPTH> places[QUEUES];
};

// The sequencer's constants for the words that come, as Config itself has them for the windows.
template <typename Config>
struct Dealing {
  static constexpr int LOOPS = Config::DEAL_LOOPS;
  static constexpr int RULES = Config::DEAL_RULES;
  static constexpr int SPANS = Config::DEAL_SPANS;
};

// `sources` has a row for each tap: the tap that it follows, or itself if it has a queue, and the length of its line
// or queue. A tap that is never in the map has a length of zero. `fill` is by word of a pixel and lane.
template <typename Config, typename Lengths, typename Rules, typename DealLengths, typename DealRules, typename Sources,
          typename Fill>
void dealt_window(typename Config::In0::Stream& in, typename Config::Out0::Stream& out, const Lengths& lengths,
                  const Rules& rules, const DealLengths& deal_lengths, const DealRules& deal_rules,
                  const Sources& sources, const Fill& fill) {
#pragma HLS ARRAY_PARTITION variable = lengths complete dim = 0
#pragma HLS ARRAY_PARTITION variable = rules complete dim = 0
#pragma HLS ARRAY_PARTITION variable = deal_lengths complete dim = 0
#pragma HLS ARRAY_PARTITION variable = deal_rules complete dim = 0
#pragma HLS ARRAY_PARTITION variable = sources complete dim = 0
#pragma HLS ARRAY_PARTITION variable = fill complete dim = 2
  using In = typename Config::In0;
  using Word = typename In::Beat;
  constexpr int TAPS = Config::TAPS;
  constexpr int LANES = In::LANES;
  constexpr int DEPTH = Config::DEPTH;
  constexpr int SHORTEST_LINE = Config::SHORTEST_LINE;  // of those that are more than a register
  constexpr int LONGEST_LINE = Config::LONGEST_LINE;
  enum Column { LEADER, LENGTH };
  enum WordField {
    COMPLETES,  // it is the last that some window needs
    DEALT,      // one for each tap: it goes into that queue
  };
  enum WindowField {
    HAS_ITS_WORDS,  // it needs no word that the one before did not
    PADDED,         // one for each tap: it is outside the map
  };

  static Word queues[TAPS][DEPTH];
#pragma HLS ARRAY_PARTITION variable = queues complete dim = 1
#pragma HLS AGGREGATE variable = queues compact = bit
  static Word lines[TAPS][LONGEST_LINE];
#pragma HLS ARRAY_PARTITION variable = lines complete dim = 1
#pragma HLS AGGREGATE variable = lines compact = bit
  static Counter<LONGEST_LINE> line_place;  // a line works from any place, so this needs no reset
  static Pointers<TAPS, DEPTH> heads;
#pragma HLS RESET variable = heads
  static Pointers<TAPS, DEPTH> tails;
#pragma HLS RESET variable = tails
  static Sequencer<Dealing<Config>> dealing;
#pragma HLS RESET variable = dealing
  static int held = 0;  // words that have come, less a share for each window that has left
#pragma HLS RESET variable = held
  static int complete = 0;  // windows whose last word has come
#pragma HLS RESET variable = complete
  static bool just_completed = false;
#pragma HLS RESET variable = just_completed

  typename In::Code words[TAPS * LANES];  // of the latest window, before its padding
#pragma HLS ARRAY_PARTITION variable = words complete
  Sequencer<Config> showing;
  bool frame_ends;

  do {
#pragma HLS PIPELINE II = 1 rewind style = flp
#pragma HLS DEPENDENCE variable = queues inter RAW distance = 2 true
#pragma HLS DEPENDENCE variable = queues intra false
#pragma HLS DEPENDENCE variable = lines inter RAW distance = SHORTEST_LINE true
    // Judged before the window frees anything, so that no place is read and written in one cycle.
    const bool has_room = held < Config::STORE;

    int control[PADDED + TAPS];
#pragma HLS ARRAY_PARTITION variable = control complete
    showing.decode(rules, control);

    frame_ends = false;
    if (control[HAS_ITS_WORDS] || complete > 0) {
      typename In::Code taps[TAPS * LANES];
#pragma HLS ARRAY_PARTITION variable = taps complete
      typename In::Code earlier[TAPS * LANES];
#pragma HLS ARRAY_PARTITION variable = earlier complete

      // From the newest tap, since each follows a newer one.
      for (int tap = TAPS - 1; tap >= 0; tap--) {
#pragma HLS UNROLL
        const int leader = sources[tap][LEADER];
        const int length = sources[tap][LENGTH];
        const bool padded = length == 0 || control[PADDED + tap];
        const bool follows = leader != tap;

        Word word;
        if (!follows && !padded) word = queues[tap][heads.next(tap)];
        if (follows && length > 1) word = lines[tap][(line_place.index() + LONGEST_LINE - length) % LONGEST_LINE];

        Word leading;
        for (int lane = 0; lane < LANES; lane++) {
#pragma HLS UNROLL
          const int place = tap * LANES + lane;
          earlier[place] = words[place];
          words[place] = follows && length == 1 ? earlier[leader * LANES + lane] : word.lane[lane];
          taps[place] = padded ? In::encode(fill[showing.position(0)][lane]) : words[place];
          leading.lane[lane] = words[leader * LANES + lane];
        }
        if (follows && length > 1) lines[tap][line_place.index()] = leading;
      }
      out.write(picked_windows<Config>(taps));

      line_place.advance();
      if (!control[HAS_ITS_WORDS]) complete--;
      held -= Config::SHARE;
      frame_ends = showing.advance(lengths);
    }

    // A word counts one cycle late, which gives the memory two cycles from a write to the first read of it.
    if (just_completed) complete++;
    just_completed = false;

    // A read that blocked would hold up the windows whose words are here, and with them a frame's last.
    Word arrival;
    if (has_room && in.read_nb(arrival)) {
      int deal[DEALT + TAPS];
#pragma HLS ARRAY_PARTITION variable = deal complete
      dealing.decode(deal_rules, deal);
      for (int tap = 0; tap < TAPS; tap++) {
#pragma HLS UNROLL
        if (deal[DEALT + tap]) queues[tap][tails.next(tap)] = arrival;
      }
      just_completed = deal[COMPLETES];
      held++;
      dealing.advance(deal_lengths);
    }
  } while (!frame_ends);
}

}  // namespace xf

// Shifts a map past the taps of a window, a word a step, and gives the whole window in one beat.
//
// The newest word is the last tap, and a delay line leads from each tap to the one before it. For 3 by 3 taps on rows
// of 10 words, the lines within a row are 1 step long (X_GAP), and those from a row to the row above are 8 (Y_GAP).
// Where padding follows a row or a map, the unit takes steps that read nothing, to flush the last windows out.
#pragma once

#include "counter.hpp"
#include "sequencer.hpp"
#include "storage.hpp"
#include "window_lanes.hpp"

namespace xf {

// Puts `word` into a delay line, in place of the oldest, and gives that.
template <typename Line, typename Word>
Word exchange(Line& line, int oldest, const Word& word) {
#pragma HLS INLINE
  const Word leaving = line[oldest];
  line[oldest] = word;
  return leaving;
}

// `fill` holds the padding's values, by word of a pixel and lane.
template <typename Config, typename Lengths, typename Rules, typename Fill>
void shift_window(typename Config::In0::Stream& in, typename Config::Out0::Stream& out, const Lengths& lengths,
                  const Rules& rules, const Fill& fill) {
#pragma HLS ARRAY_PARTITION variable = lengths complete dim = 0
#pragma HLS ARRAY_PARTITION variable = rules complete dim = 0
#pragma HLS ARRAY_PARTITION variable = fill complete dim = 2
  using In = typename Config::In0;
  using Word = typename In::Beat;
  constexpr int ROW_TAPS = Config::X_TAPS;
  constexpr int PLANE_TAPS = ROW_TAPS * Config::Y_TAPS;
  constexpr int TAPS = PLANE_TAPS * Config::Z_TAPS;
  constexpr int X_GAP = Config::X_GAP;
  constexpr int Y_GAP = Config::Y_GAP;
  constexpr int Z_GAP = Config::Z_GAP;
  enum Field {
    FLUSHES,  // this step reads nothing
    MAKES,    // the taps hold a window
    PADDED,   // one for each tap: it is outside the map
  };

  static Word x_lines[TAPS][X_GAP];
#pragma HLS ARRAY_PARTITION variable = x_lines complete dim = 1
#pragma HLS AGGREGATE variable = x_lines compact = bit
  bind_storage(x_lines, InUltraRam<X_GAP == Config::ULTRA_LENGTH>());
  static Word y_lines[TAPS / ROW_TAPS][Y_GAP];
#pragma HLS ARRAY_PARTITION variable = y_lines complete dim = 1
#pragma HLS AGGREGATE variable = y_lines compact = bit
  bind_storage(y_lines, InUltraRam<Y_GAP == Config::ULTRA_LENGTH>());
  static Word z_lines[TAPS / PLANE_TAPS][Z_GAP];
#pragma HLS ARRAY_PARTITION variable = z_lines complete dim = 1
#pragma HLS AGGREGATE variable = z_lines compact = bit
  bind_storage(z_lines, InUltraRam<Z_GAP == Config::ULTRA_LENGTH>());
  // A line works from any place, so these need no reset.
  static Counter<X_GAP> x_oldest;
  static Counter<Y_GAP> y_oldest;
  static Counter<Z_GAP> z_oldest;
  Sequencer<Config> loops;

  for (int step = 0; step < Config::STEPS; step++) {
#pragma HLS PIPELINE II = 1 rewind style = flp
#pragma HLS DEPENDENCE variable = x_lines inter RAW distance = X_GAP true
#pragma HLS DEPENDENCE variable = y_lines inter RAW distance = Y_GAP true
#pragma HLS DEPENDENCE variable = z_lines inter RAW distance = Z_GAP true
    int control[PADDED + TAPS];
#pragma HLS ARRAY_PARTITION variable = control complete
    loops.decode(rules, control);
    const int in_pixel = loops.position(0);

    Word word;
    if (!control[FLUSHES]) word = in.read();

    typename In::Code taps[TAPS * In::LANES];
#pragma HLS ARRAY_PARTITION variable = taps complete
    for (int tap = TAPS - 1; tap >= 0; tap--) {
#pragma HLS UNROLL
      const bool padded = control[PADDED + tap];
      for (int lane = 0; lane < In::LANES; lane++) {
#pragma HLS UNROLL
        taps[tap * In::LANES + lane] = padded ? In::encode(fill[in_pixel][lane]) : word.lane[lane];
      }

      const bool starts_row = tap % ROW_TAPS == 0;
      const bool starts_plane = tap % PLANE_TAPS == 0;
      if (!starts_row) {
        word = exchange(x_lines[tap], x_oldest.index(), word);
      } else if (!starts_plane) {
        word = exchange(y_lines[tap / ROW_TAPS], y_oldest.index(), word);
      } else if (tap > 0) {
        word = exchange(z_lines[tap / PLANE_TAPS], z_oldest.index(), word);
      }
    }
    if (control[MAKES]) out.write(picked_windows<Config>(taps));

    x_oldest.advance();
    y_oldest.advance();
    z_oldest.advance();
    loops.advance(lengths);
  }
}

}  // namespace xf

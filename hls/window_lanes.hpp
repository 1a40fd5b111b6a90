// The order of lanes in a beat that holds several taps of a window.
#pragma once

namespace xf {

// Where `lane` of `tap` goes. Each group of channels keeps all its taps together, as its matrix reads them.
// Take the lanes a b c d in groups of two, and the taps 0 and 1: the beat is a0 b0 a1 b1 c0 d0 c1 d1.
template <int TAPS, int GROUP_LANES>
int window_lane(int tap, int lane) {
#pragma HLS INLINE
  const int group = lane / GROUP_LANES;
  const int in_group = lane % GROUP_LANES;
  return (group * TAPS + tap) * GROUP_LANES + in_group;
}

// The beat that a unit gives for the words of its taps, each of which holds PIXELS neighbours of a row.
// With two pixels in a tap, a padded kernel of three finds the windows b c d and c d e in the taps a b, c d and e f.
template <typename Config, typename Code, int CODES>
typename Config::Out0::Beat picked_windows(const Code (&taps)[CODES]) {
#pragma HLS INLINE
  constexpr int CHANNELS = Config::In0::LANES / Config::PIXELS;
  constexpr int ROWS = CODES / Config::In0::LANES / Config::ROW_TAPS;
  constexpr int TERMS = ROWS * Config::KERNEL;

  typename Config::Out0::Beat beat;
  for (int window = 0; window < Config::WINDOWS; window++) {
#pragma HLS UNROLL
    for (int term = 0; term < TERMS; term++) {
#pragma HLS UNROLL
      const int along = Config::FIRST + window * Config::STRIDE + term % Config::KERNEL * Config::DILATION;
      const int tap = term / Config::KERNEL * Config::ROW_TAPS + along / Config::PIXELS / Config::SPACING;
      const int pixel = tap * Config::PIXELS + along % Config::PIXELS;
      for (int lane = 0; lane < CHANNELS; lane++) {
#pragma HLS UNROLL
        const int place = window_lane<TERMS, CHANNELS / Config::GROUPS>(term, lane);
        beat.lane[window * TERMS * CHANNELS + place] = taps[pixel * CHANNELS + lane];
      }
    }
  }
  return beat;
}

}  // namespace xf

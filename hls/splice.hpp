// Joins the channels of several streams, and keeps a range of them, for several whole pixels in each beat.
//
// With two pixels in a beat, the inputs a0 a1 and b0 c0 b1 c1 become a0 b0 c0 a1 b1 c1.
#pragma once

#include "stream.hpp"

namespace xf {

// Takes the part of the output's beat that comes from these inputs. PLACE is the channel of a kept pixel at which they
// start; it is negative if the range that is kept begins later.
template <typename Config, int PLACE, typename... In>
struct Splicer {
  static void take(typename Config::Out0::Beat&) {
#pragma HLS INLINE
  }
};

template <typename Config, int PLACE, typename In, typename... Later>
struct Splicer<Config, PLACE, In, Later...> {
  using Out = typename Config::Out0;
  static constexpr int CHANNELS = In::LANES / Config::PIXELS;
  static constexpr int KEPT = Out::LANES / Config::PIXELS;

  static void take(typename Out::Beat& result, typename In::Stream& in, typename Later::Stream&... later) {
#pragma HLS INLINE
    const typename In::Beat codes = in.read();
    for (int lane = 0; lane < In::LANES; lane++) {
#pragma HLS UNROLL
      const int pixel = lane / CHANNELS;
      const int channel = PLACE + lane % CHANNELS;
      if (channel >= 0 && channel < KEPT) result.lane[pixel * KEPT + channel] = recode<In, Out>(codes.lane[lane]);
    }
    Splicer<Config, PLACE + CHANNELS, Later...>::take(result, later...);
  }
};

// The class is there to unpack Config::Inputs, so that a function can take one stream for each format.
template <typename Config, typename = typename Config::Inputs>
struct Splicing;

template <typename Config, typename... In>
struct Splicing<Config, Formats<In...>> {
  using Out = typename Config::Out0;

  static void run(typename In::Stream&... ins, typename Out::Stream& out) {
    for (int step = 0; step < Out::BEATS; step++) {
#pragma HLS PIPELINE II = 1 rewind style = flp
      typename Out::Beat result;
      Splicer<Config, -Config::FIRST, In...>::take(result, ins...);
      out.write(result);
    }
  }
};

template <typename Config, typename... Streams>
void splice(Streams&... streams) {
#pragma HLS INLINE
  Splicing<Config>::run(streams...);
}

}  // namespace xf

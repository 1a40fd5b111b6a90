// The two ends of the chain that chain.hpp describes.
//
//   w_axis -> loader -> unit -> unit -> ... -> receipt -> r_axis
//   s_axis ->        -> from_port
//
// The RTL's loader is both ends in one. A dataflow region has no way back, so here each end sums the words for itself.
// The first knows from its sum whether to let frames in, and the last gives its sum as the receipt.
#pragma once

#ifndef __SYNTHESIS__
#include <cstdio>
#include <cstdlib>
#endif

#include "chain.hpp"

namespace xf {

inline uint32_t parity(uint32_t bits) {
#pragma HLS INLINE
  bits ^= bits >> 16;
  bits ^= bits >> 8;
  bits ^= bits >> 4;
  bits ^= bits >> 2;
  return (bits ^ bits >> 1) & 1;
}

// A CRC-32 after the word at `place` of a load. Each bit is the parity of some bits of the dividend, which `taps` lists.
// That is a shallow tree, where dividing bit by bit would be too long a chain for one cycle.
template <typename Load>
uint32_t summed(uint32_t sum, int place, uint32_t word, const uint32_t (&taps)[32]) {
#pragma HLS INLINE
  const uint32_t dividend = ~(place == 0 ? uint32_t(Load::KEY) : sum) ^ word;
  uint32_t remainder = 0;
  for (int bit = 0; bit < 32; bit++) {
#pragma HLS UNROLL
    remainder |= parity(dividend & taps[bit]) << bit;
  }
  return place < Load::WORDS ? ~remainder : sum;
}

inline void announce(Order) {
#pragma HLS INLINE
}

template <typename... Later>
void announce(Order order, Orders& orders, Later&... later) {
#pragma HLS INLINE
  orders.write(order);
  announce(order, later...);
}

// Lets in one frame of the core's first input, and before it any loads that are waiting.
//
// `loaded` outlives a reset, as the tables do. It is set only once the zeros behind the checksum have gone into the
// chain. By then every table has been written, so a reset at any moment leaves either whole tables or no `loaded`.
template <typename Load, typename Format, typename... Listeners>
void loader(LoadWords& weights, typename PortOf<Format>::Stream& frames, typename PortOf<Format>::Stream& admitted,
            LoadWords& chain, const uint32_t (&taps)[32], Listeners&... listeners) {
#pragma HLS ARRAY_PARTITION variable = taps complete
  static bool loaded = false;
#pragma HLS RESET variable = loaded off

  Counter<Load::LENGTH> place;
  Counter<Format::BEATS> beat;
  uint32_t sum = 0;
  bool agrees = false;
  bool frame_ends;

  do {
#pragma HLS PIPELINE II = 1 rewind style = flp
    LoadWord word = 0;
    typename PortOf<Format>::Word data;
    const bool pushes = place.index() > Load::WORDS;
    const bool loads = pushes || (beat.is_first() && weights.read_nb(word));
    const bool admits = !loads && loaded && frames.read_nb(data);
    frame_ends = admits && beat.is_last();

    if ((loads && place.is_first()) || (admits && beat.is_first())) {
      announce(loads ? LOAD_ORDER : FRAME_ORDER, listeners...);
    }
    if (loads) {
      chain.write(word);
      if (place.index() == Load::WORDS) agrees = word == sum;
      sum = summed<Load>(sum, place.index(), word.to_uint(), taps);
      loaded = place.is_last() && agrees;
      place.advance();
    }
    if (admits) {
      admitted.write(data);
      beat.advance();
    }
#ifndef __SYNTHESIS__
    // A C++ compiler runs one process at a time, so what is not here now will never come.
    if (!loads && !admits) {
      std::printf("error: %s\n", loaded ? "the frame is cut short" : "the core has no weights, or has refused them");
      std::exit(1);
    }
#endif
  } while (!frame_ends);
}

// Gives a receipt for each load, until the order for a frame comes.
template <typename Load>
void receipt(Orders& orders, LoadWords& chain, LoadWords& port, const uint32_t (&taps)[32]) {
#pragma HLS ARRAY_PARTITION variable = taps complete
  Listener<Load, 1> listener;
  uint32_t sum = 0;

  do {
#pragma HLS PIPELINE II = 1 rewind style = flp
    if (listener.is_loading(orders)) {
      sum = summed<Load>(sum, listener.place(), chain.read().to_uint(), taps);
      if (listener.place() == Load::LENGTH - 1) port.write(sum);
      listener.after_word();
    } else {
      listener.after_step();
    }
  } while (!listener.frame_has_ended());
}

}  // namespace xf

// A matrix whose weights come on a stream, once for each frame. docs/streaming.md says how it works.
//
// It takes in the whole map, and then goes through its ROWS of PE outputs. For each it makes SWEEPS over the output's
// pixels, with one word of weights for each sweep. The next word is gathered meanwhile. A row's sums leave one at a
// time, channel by channel, while the next row's grow. So the one loop has three phases:
//
//   turns     LEAD              ROW_TURNS for each row             PE * PIXELS
//   does      takes the map     sweeps, and gives the row before   gives the last row
//
// A row with few sweeps begins with turns that only give, so that its sums find their memory empty.
#pragma once

#include "counter.hpp"
#include "port.hpp"
#include "sequencer.hpp"

namespace xf {

// Beats come in at the top of a word, and shift down.
template <typename Beat, int BEATS>
void shift_in(Beat (&word)[BEATS], const Beat& beat) {
#pragma HLS INLINE
  for (int place = 0; place + 1 < BEATS; place++) {
#pragma HLS UNROLL
    word[place] = word[place + 1];
  }
  word[BEATS - 1] = beat;
}

// A weight's code may lie across two beats of the word, or more.
template <typename Config, typename Word, typename Weights>
void decode_weights(const Word& word, Weights& weights) {
#pragma HLS INLINE
  using Bytes = Port<Config::BEAT_BYTES>;
  constexpr int BEAT_BITS = 8 * Config::BEAT_BYTES;
  for (int index = 0; index < Config::PE * Config::SIMD; index++) {
#pragma HLS UNROLL
    int64_t code = 0;
    for (int bit = 0; bit < Config::W_BITS; bit++) {
#pragma HLS UNROLL
      const int place = index * Config::W_BITS + bit;
      code |= Bytes::template get<1>(word[place / BEAT_BITS], place % BEAT_BITS).to_int64() << bit;
    }
    const bool negative = Config::W_SIGNED && code >> (Config::W_BITS - 1);
    weights[index] = Config::W_BIPOLAR ? 2 * code - 1 : code - (int64_t(negative) << Config::W_BITS);
  }
}

// `fill` holds the padding's values, by word of a pixel and lane.
template <typename Config, typename Lengths, typename Rules, typename Fill>
void streamed(typename Config::In0::Stream& in, typename Config::Out0::Stream& out,
              typename Port<Config::BEAT_BYTES>::Stream& port, const Lengths& lengths, const Rules& rules,
              const Fill& fill) {
#pragma HLS ARRAY_PARTITION variable = lengths complete dim = 0
#pragma HLS ARRAY_PARTITION variable = rules complete dim = 0
#pragma HLS ARRAY_PARTITION variable = fill complete dim = 2
  using In = typename Config::In0;
  using Out = typename Config::Out0;
  using Word = typename In::Beat;
  using Sum = typename Out::Beat;  // of one lane
  constexpr int PE = Config::PE;
  constexpr int SIMD = Config::SIMD;
  constexpr int PIXELS = Config::PIXELS;
  constexpr int LEAD = max(In::BEATS + 1, Config::WORD_BEATS);  // one more, between a write and its read
  constexpr int ROW_STEPS = Config::SWEEPS * PIXELS;
  constexpr int ROW_TURNS = max(ROW_STEPS, (PE + 1) * PIXELS);
  constexpr int64_t SWEEPING_ENDS = LEAD + int64_t(Config::ROWS) * ROW_TURNS;
  enum Field { JUMP, PADDED, OPENS_SWEEP, OPENS_SUMS, CLOSES_SUMS, ENDS_FRAME, FIELDS };

  static Word map[In::BEATS];
#pragma HLS AGGREGATE variable = map compact = bit
  static Sum growing[PIXELS][PE];
#pragma HLS ARRAY_PARTITION variable = growing complete dim = 2
#pragma HLS AGGREGATE variable = growing compact = bit
  static Sum finished[PIXELS][PE];
#pragma HLS ARRAY_PARTITION variable = finished complete dim = 2
#pragma HLS AGGREGATE variable = finished compact = bit

  typename Port<Config::BEAT_BYTES>::Word gathered[Config::WORD_BEATS];
#pragma HLS ARRAY_PARTITION variable = gathered complete
  ap_int<Config::W_BITS + 1> weights[PE * SIMD];
#pragma HLS ARRAY_PARTITION variable = weights complete
  Sequencer<Config> loops;
  Counter<ROW_TURNS> row_turn;
  Counter<PIXELS> pixel;
  Counter<PIXELS> given_pixel;
  Counter<PE> given_lane;
  Counter<Config::WORD_BEATS> word_beat;
  Counter<Config::ROWS * Config::SWEEPS> words;
  int address = Config::FIRST;
  bool has_word = false;  // the next one is whole
  bool wants_words = false;
  bool giving = false;

  for (int64_t turn = 0; turn < SWEEPING_ENDS + PE * PIXELS; turn++) {
#pragma HLS PIPELINE II = 1 rewind style = flp
#pragma HLS DEPENDENCE variable = map inter RAW distance = 2 true
#pragma HLS DEPENDENCE variable = growing inter RAW distance = PIXELS true
#pragma HLS DEPENDENCE variable = finished inter RAW distance = PIXELS true
    if (giving) {
      const Sum result = finished[given_pixel.index()][given_lane.index()];
      out.write(result);
      giving = !given_pixel.is_last() || !given_lane.is_last();
      if (given_pixel.is_last()) given_lane.advance();
      given_pixel.advance();
    }

    const bool sweeping = turn >= LEAD && turn < SWEEPING_ENDS;
    if (sweeping && row_turn.index() >= ROW_TURNS - ROW_STEPS) {
      int control[FIELDS];
#pragma HLS ARRAY_PARTITION variable = control complete
      loops.decode(rules, control);
      if (control[OPENS_SWEEP]) {
        decode_weights<Config>(gathered, weights);
        has_word = false;
      }

      const int group = loops.position(Config::GROUP_LOOP);
      const int in_pixel = group * In::BEATS_PER_VECTOR + loops.position(Config::WORD_LOOP);
      Word word;
      if (!control[PADDED]) word = map[address];
      for (int pe = 0; pe < PE; pe++) {
#pragma HLS UNROLL
        int64_t share = 0;
        for (int lane = 0; lane < SIMD; lane++) {
#pragma HLS UNROLL
          const int64_t value = control[PADDED] ? fill[in_pixel][lane] : In::decode(word.lane[lane]).to_int64();
          share += value * weights[pe * SIMD + lane].to_int64();
        }
        Sum sum = growing[pixel.index()][pe];
        if (control[OPENS_SUMS]) sum.lane[0] = 0;
        sum.lane[0] += share;
        growing[pixel.index()][pe] = sum;
        if (control[CLOSES_SUMS]) finished[pixel.index()][pe] = sum;
      }
      if (control[CLOSES_SUMS] && pixel.is_last()) giving = true;

      address = (address + control[JUMP]) & Config::ADDRESS_MASK;
      pixel.advance();
      loops.advance(lengths);
    }
    if (sweeping) row_turn.advance();

    if (turn < In::BEATS) map[turn] = in.read();
    if (turn == 0) wants_words = true;
    if (wants_words && !has_word) {
      shift_in(gathered, port.read());
      has_word = word_beat.is_last();
      word_beat.advance();
      if (has_word) {
        wants_words = !words.is_last();
        words.advance();
      }
    }
  }
}

}  // namespace xf

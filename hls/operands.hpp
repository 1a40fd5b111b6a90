// The SIMD inputs of one step of a matrix-vector unit, and their dot product with one output's weights.
//
// Weights come in 32-bit words, the first in the lowest bits. A weight of one bit is bipolar, and a wider one signed.
// Operands are kept as codes, not values, so that they are never wider than the beat that they came in.
#pragma once

#include "stream.hpp"

namespace xf {

// Counts the ones in each pair of bits, then in each 4, 8, 16 and 32, which synthesises to a tree of adders.
inline int popcount(uint32_t bits) {
#pragma HLS INLINE
  bits = (bits & 0x55555555) + (bits >> 1 & 0x55555555);
  bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
  bits = (bits + (bits >> 4)) & 0x0f0f0f0f;
  bits = (bits + (bits >> 8)) & 0x00ff00ff;
  return (bits + (bits >> 16)) & 0x3f;
}

template <int BITS, int WORDS>
int weight_of(const uint32_t (&weights)[WORDS], int lane) {
#pragma HLS INLINE
  constexpr int PER_WORD = 32 / BITS;
  const uint32_t word = weights[lane / PER_WORD];
  const int lowest_bit = lane % PER_WORD * BITS;
  // Up to the word's top and down again, which extends the sign.
  const int32_t at_top = word << (32 - BITS - lowest_bit);
  return at_top >> (32 - BITS);
}

// What the RTL's netlist counts beyond the products. Start values that are loaded allow for it, so it must be added.
struct Excess {
  int64_t of_weight;    // times each weight
  int64_t of_negative;  // for each weight below zero
};

template <typename Config, bool XNOR = Config::In0::KIND == BIPOLAR && Config::W_BITS == 1>
struct Operands {
  using In = typename Config::In0;
  typename In::Code codes[Config::SIMD];

  void set(int lane, typename In::Code code) {
#pragma HLS INLINE
    codes[lane] = code;
  }

  ap_int<Config::SUM_BITS> dot(const uint32_t (&weights)[Config::WORDS], Excess excess = {}) const {
#pragma HLS INLINE
    int64_t sum = 0;
    for (int lane = 0; lane < Config::SIMD; lane++) {
#pragma HLS UNROLL
      const int64_t value = In::decode(codes[lane]).to_int64() + excess.of_weight;
      const int weight = weight_of<Config::W_BITS>(weights, lane);
      if (Config::W_BITS == 1) {
        sum += weight ? value : -value;
      } else {
        sum += value * weight;
      }
      const bool negative = Config::W_BITS == 1 ? !weight : weight < 0;
      if (negative) sum += excess.of_negative;
    }
    return sum;
  }
};

// Bipolar times bipolar. A product is +1 where the two bits agree and -1 where they differ, so of 8 lanes with
// 5 that agree the sum is 5 - 3, which is 2 * 5 - 8.
template <typename Config>
struct Operands<Config, true> {
  uint32_t words[Config::WORDS];

  // Lanes must be set in order: the first of a word clears it.
  void set(int lane, ap_uint<1> code) {
#pragma HLS INLINE
    const int word = lane / 32;
    const int bit = lane % 32;
    if (bit == 0) words[word] = 0;
    words[word] |= code.to_uint() << bit;
  }

  // Its excess is only ever a constant.
  ap_int<Config::SUM_BITS> dot(const uint32_t (&weights)[Config::WORDS], Excess = {}) const {
#pragma HLS INLINE
    int agreeing = 0;
    for (int word = 0; word < Config::WORDS; word++) {
#pragma HLS UNROLL
      const int spare_bits = max(0, 32 * (word + 1) - Config::SIMD);
      const uint32_t used = ~uint32_t(0) >> spare_bits;
      const uint32_t agree = ~(words[word] ^ weights[word]);
      agreeing += popcount(agree & used);
    }
    return 2 * agreeing - Config::SIMD;
  }
};

}  // namespace xf

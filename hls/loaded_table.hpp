// The tables that the loader fills. They take the same words as the RTL's: row by row, and each row in whole words.
//
// A table's words are those from place FIRST of a load. No two tables have the same FIRST, so each is a type of its own,
// with a memory of its own. The memory is static, so that it outlives a frame and a reset. An object only counts words.
#pragma once

#include "chain.hpp"
#include "storage.hpp"

namespace xf {

template <int WIDTH>
struct Row {
  static constexpr int WORDS = ceil_div(WIDTH, 32);
  uint32_t words[WORDS];

  Row() {
#pragma HLS INLINE
#pragma HLS ARRAY_PARTITION variable = words complete
    for (int n = 0; n < WORDS; n++) {
#pragma HLS UNROLL
      words[n] = 0;
    }
  }

  // The BITS bits from `first` on, which may lie across words. There are at most 64.
  template <int BITS>
  uint64_t field(int first) const {
#pragma HLS INLINE
    uint64_t bits = words[first / 32] >> first % 32;
    for (int further = 1; further <= ceil_div(BITS, 32); further++) {
#pragma HLS UNROLL
      const int shift = 32 * further - first % 32;
      if (shift < BITS && first / 32 + further < WORDS) bits |= uint64_t(words[first / 32 + further]) << shift;
    }
    return bits & ~uint64_t(0) >> (64 - BITS);
  }

  // The same as a signed number, of any width.
  template <int BITS>
  ap_int<BITS> number(int first) const {
#pragma HLS INLINE
    ap_uint<32 * ceil_div(BITS, 32)> bits = 0;
    for (int low = 0; low < BITS; low += 32) {
#pragma HLS UNROLL
      bits.range(low + 31, low) = field<32>(first + low);
    }
    return bits;
  }
};

// All of a unit's tables.
template <typename... Each>
struct Tables {
  void offer(int, uint32_t) {
#pragma HLS INLINE
  }
};

template <typename Table, typename... Later>
struct Tables<Table, Later...> {
  using First = Table;
  First first;
  Tables<Later...> later;

  // The word at that place of a load.
  void offer(int place, uint32_t word) {
#pragma HLS INLINE
    if (place >= First::FIRST && place < First::FIRST + First::WORDS) first.take(word);
    later.offer(place, word);
  }
};

// Each of its READERS has WIDTH columns and an address of its own. Each word of a row is a memory of its own.
template <int FIRST_, int DEPTH, int WIDTH, int READERS, Storage STORAGE>
class RamTable {
 public:
  using Found = Row<WIDTH>;
  static constexpr int FIRST = FIRST_;
  static constexpr int WORDS = DEPTH * READERS * Found::WORDS;

  void take(uint32_t word) {
#pragma HLS INLINE
    for (int memory = 0; memory < MEMORIES; memory++) {
#pragma HLS UNROLL
      if (memory == place.index()) access(true, memory, row.index(), word);
    }
    if (place.is_last()) row.advance();
    place.advance();
  }

  Found read(int address, int reader = 0) const {
#pragma HLS INLINE
    Found found;
    for (int n = 0; n < Found::WORDS; n++) {
#pragma HLS UNROLL
      access(false, reader * Found::WORDS + n, address, found.words[n]);
    }
    return found;
  }

 private:
  static constexpr int MEMORIES = READERS * Found::WORDS;

  Counter<MEMORIES> place;
  Counter<DEPTH> row;

  static void access(bool writes, int memory, int address, uint32_t& word) {
#pragma HLS INLINE
    static uint32_t memories[MEMORIES][DEPTH];
#pragma HLS ARRAY_PARTITION variable = memories complete dim = 1
#pragma HLS DEPENDENCE variable = memories inter RAW distance = WORDS_IN_A_LINK true
    bind_storage(memories, StoredIn<STORAGE>());
    if (writes) {
      memories[memory][address] = word;
    } else {
      word = memories[memory][address];
    }
  }
};

struct UltraWord {
  uint8_t bytes[9];
};

// A row is gathered in registers, and then written to cells that lie side by side. With PAIRED_ULTRA_RAM, two
// neighbouring words of a cell belong to one row, and each of its ports serves one of them.
template <int FIRST_, int DEPTH, int WIDTH, Storage STORAGE>
class UltraTable {
 public:
  static constexpr int FIRST = FIRST_;
  static constexpr int WORDS = DEPTH * Row<WIDTH>::WORDS;

  void take(uint32_t word) {
#pragma HLS INLINE
    for (int n = 0; n < ROW_WORDS; n++) {
#pragma HLS UNROLL
      gathered.words[n] = n + 1 < ROW_WORDS ? gathered.words[n + 1] : word;
    }
    if (place.is_last()) {
      access(true, row.index(), gathered);
      row.advance();
    }
    place.advance();
  }

  Row<WIDTH> read(int address) const {
#pragma HLS INLINE
    Row<WIDTH> found;
    access(false, address, found);
    return found;
  }

 private:
  static constexpr int ROW_WORDS = Row<WIDTH>::WORDS;
  static constexpr int PORTS = STORAGE == PAIRED_ULTRA_RAM ? 2 : 1;
  static constexpr int PIECES = ceil_div(WIDTH, 72);  // of a row
  static constexpr int CELLS = ceil_div(PIECES, PORTS);

  Row<WIDTH> gathered;
  Counter<ROW_WORDS> place;
  Counter<DEPTH> row;

  static void access(bool writes, int address, Row<WIDTH>& content) {
#pragma HLS INLINE
    static UltraWord cells[CELLS][PORTS * DEPTH];
#pragma HLS ARRAY_PARTITION variable = cells complete dim = 1
#pragma HLS AGGREGATE variable = cells compact = bit
#pragma HLS DEPENDENCE variable = cells inter RAW distance = WORDS_IN_A_LINK true
    bind_storage(cells, StoredIn<STORAGE>());

    for (int piece = 0; piece < PIECES; piece++) {
#pragma HLS UNROLL
      const int in_cell = PORTS * address + piece % PORTS;
      UltraWord word = {};
      if (!writes) word = cells[piece / PORTS][in_cell];
      for (int byte = 0; byte < 9; byte++) {
#pragma HLS UNROLL
        const int first = 72 * piece + 8 * byte;
        if (first < WIDTH && writes) word.bytes[byte] = content.words[first / 32] >> first % 32;
        if (first < WIDTH && !writes) content.words[first / 32] |= uint32_t(word.bytes[byte]) << first % 32;
      }
      if (writes) cells[piece / PORTS][in_cell] = word;
    }
  }
};

}  // namespace xf

// Exchanges the axes of a frame: it stores a page, and reads its beats in the order of some nested loops.
//
// `lengths` and `strides` are those of the loops, the innermost first. With the lengths 2 and 3, and the strides 3
// and 1, it reads the beats 0 3, 1 4, 2 5: the columns of a matrix of two rows.
//
// If the last axis moves, a beat of several lanes is itself taken apart. Each lane then has one of the BANKS, and row r
// of the matrix is turned by r lanes as it is written, so that the elements of a column lie in different banks. The
// writer comes to its next row after SKEW_STRIDE beats, and the reader to its next column after SKEW_RUN.
#pragma once

#include "pages.hpp"
#include "storage.hpp"

namespace xf {

// By how many lanes a beat is turned: one more after every RUN beats.
template <int RUN, int BANKS>
class Skew {
 public:
  // Of a bank's number, in the beat.
  int place_of(int bank) const {
#pragma HLS INLINE
    const int place = bank - turn.index();
    return place < 0 ? place + BANKS : place;
  }

  void advance() {
#pragma HLS INLINE
    if (beat.is_last()) turn.advance();
    beat.advance();
  }

 private:
  Counter<RUN> beat;
  Counter<BANKS> turn;
};

template <typename Config, typename Lengths, typename Strides>
void transpose(typename Config::In0::Stream& in, typename Config::Out0::Stream& out, const Lengths& lengths,
               const Strides& strides) {
#pragma HLS ARRAY_PARTITION variable = lengths complete dim = 0
#pragma HLS ARRAY_PARTITION variable = strides complete dim = 0
  using In = typename Config::In0;
  constexpr int BANKS = Config::BANKS;
  constexpr int BANK_LANES = In::LANES / BANKS;
  using Word = Beat<In::BITS, BANK_LANES>;
  using Counts = Pages<Config::BEATS, Config::PAGES>;
  using Row = Skew<Config::SKEW_STRIDE, BANKS>;
  // The beat that comes last is not the first to be read, unless that first read takes from every beat.
  constexpr int DISTANCE = min(2, Config::BEATS / BANKS);

  static Word memory[BANKS][Config::PAGES * Config::BEATS];
#pragma HLS ARRAY_PARTITION variable = memory complete dim = 1
#pragma HLS AGGREGATE variable = memory compact = bit
  bind_storage(memory, InUltraRam<Config::ULTRA>());
  static Counts pages = {};
#pragma HLS RESET variable = pages
  static Row row = {};
#pragma HLS RESET variable = row

  int turns[Config::LOOPS] = {};  // that each loop has taken. An ap_uint would not be cleared by the braces
#pragma HLS ARRAY_PARTITION variable = turns complete
  Counter<Config::Out0::BEATS> step;
  Skew<Config::SKEW_RUN, BANKS> column;
  bool frame_ends;

  do {
#pragma HLS PIPELINE II = 1 rewind style = flp
#pragma HLS DEPENDENCE variable = memory inter RAW distance = DISTANCE true
#pragma HLS DEPENDENCE variable = memory intra false
    // Judged before the step frees anything, so that no place is read and written in one cycle.
    const bool has_room = pages.has_room();

    frame_ends = false;
    if (pages.has_page()) {
      int address = pages.read_page.index() * Config::BEATS;
      bool advances = true;
      for (int loop = 0; loop < Config::LOOPS; loop++) {
#pragma HLS UNROLL
        address += turns[loop] * strides[loop];
        const bool ends = turns[loop] == lengths[loop] - 1;
        if (advances) turns[loop] = ends ? 0 : turns[loop] + 1;
        advances = advances && ends;
      }
      typename In::Beat result;
      for (int bank = 0; bank < BANKS; bank++) {
#pragma HLS UNROLL
        const int place = column.place_of(bank);
        const Word word = memory[bank][address + place * Config::SKEW_STRIDE];
        for (int lane = 0; lane < BANK_LANES; lane++) {
#pragma HLS UNROLL
          result.lane[place * BANK_LANES + lane] = word.lane[lane];
        }
      }
      out.write(result);
      column.advance();
      pages.after_read();
      frame_ends = step.is_last();
      step.advance();
    }

    // A read that blocked would hold up the page that is here, and with it a frame's last results.
    typename In::Beat arrival;
    if (has_room && in.read_nb(arrival)) {
      for (int bank = 0; bank < BANKS; bank++) {
#pragma HLS UNROLL
        Word word;
        for (int lane = 0; lane < BANK_LANES; lane++) {
#pragma HLS UNROLL
          word.lane[lane] = arrival.lane[row.place_of(bank) * BANK_LANES + lane];
        }
        memory[bank][pages.write_address()] = word;
      }
      row.advance();
      pages.after_write();
    }
  } while (!frame_ends);
}

}  // namespace xf

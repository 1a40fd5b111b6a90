// What the loader and the units with loaded tables say to each other.
//
// Every such unit gets an order for each frame and for each load, in the order in which they entered the core. So it
// never computes with a table that is half written, and never begins a frame before that frame has been let in.
// A load's words pass through all of these units in turn, and each keeps its own.
#pragma once

#include "counter.hpp"
#include "port.hpp"

namespace xf {

using Order = ap_uint<1>;
using Orders = hls::stream<Order>;
constexpr int FRAME_ORDER = 0;
constexpr int LOAD_ORDER = 1;

using LoadWord = Port<4>::Word;
using LoadWords = Port<4>::Stream;

// More words than fit into one process of the chain and the stream behind it, whatever the depth of its pipeline.
constexpr int WORDS_IN_A_LINK = 256;

// A load, as it goes down the chain: the tables' WORDS, their checksum, and then zeros that push those through all LINKS.
template <int WORDS_, int LINKS, uint32_t KEY_>
struct Load {
  static constexpr int WORDS = WORDS_;
  static constexpr int LENGTH = WORDS + 1 + LINKS * WORDS_IN_A_LINK;
  static constexpr uint32_t KEY = KEY_;  // as the starting value of zlib's crc32
};

// Follows the orders for one process, which calls `after_step` STEPS times in a frame.
template <typename Load, int STEPS>
class Listener {
 public:
  // Once in each turn of the process's loop. Between two frames or loads, it waits for the next order.
  bool is_loading(Orders& orders) {
#pragma HLS INLINE
    if (!busy) loading = orders.read() == LOAD_ORDER;
    busy = true;
    return loading;
  }

  bool frame_has_ended() const {
#pragma HLS INLINE
    return !busy && !loading;
  }

  // Of the load's next word.
  int place() const {
#pragma HLS INLINE
    return word.index();
  }

  void after_word() {
#pragma HLS INLINE
    busy = !word.is_last();
    word.advance();
  }

  void after_step() {
#pragma HLS INLINE
    busy = !step.is_last();
    step.advance();
  }

  // Takes the next word of the load, offers it to the unit's tables, and passes it on.
  template <typename Tables>
  void pass(LoadWords& from, LoadWords& to, Tables& tables) {
#pragma HLS INLINE
    const LoadWord value = from.read();
    to.write(value);
    tables.offer(place(), value.to_uint());
    after_word();
  }

 private:
  bool busy = false;
  bool loading = false;
  Counter<Load::LENGTH> word;
  Counter<STEPS> step;
};

}  // namespace xf

// Takes the place of AMD's header: streams that hold no more than their depth, between processes that run side by side.
//
// A process is a coroutine, and each pass through its pipelined loop takes one cycle. What is written in a cycle can be
// read in the next, and the place that a read frees can be written in the next. support/concurrent_hls.py turns the
// pragmas into calls of the functions here.
#pragma once

#include <ucontext.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <memory>
#include <random>
#include <type_traits>
#include <vector>

namespace sim {

inline long setting(const char* name) {
  const char* value = std::getenv(name);
  return value ? std::atol(value) : 0;
}

inline const long PATIENCE = setting("PATIENCE");        // the run ends after this many cycles in which no beat moves
inline const long STALL_SEED = setting("STALL_SEED");    // if set, processes stop now and then
inline const long DEEPEST = setting("DEEPEST");          // if set, no stream is deeper
inline const long FURTHER = setting("FURTHER");          // added to the distance of every dependence
inline const bool STARTS_ONCE = setting("STARTS_ONCE");  // the code before a rewinding loop runs only once

constexpr long LONG_AGO = -1000000000;
constexpr size_t STACK_BYTES = 1 << 22;

[[noreturn]] inline void fail(const char* name, const char* problem) {
  std::printf("error: %s %s\n", name, problem);
  std::fflush(stdout);
  std::_Exit(1);  // exit would free the stack that this runs on
}

struct Process {
  std::function<void()> frame;
  std::unique_ptr<char[]> stack{new char[STACK_BYTES]};
  ucontext_t context;
  long iteration = 0;
  long stalled_until = 0;
};

inline std::deque<Process> processes;
inline Process* running = nullptr;
inline ucontext_t scheduler;
inline long cycle = 0;
inline long last_move = 0;
inline long last_cycle = -LONG_AGO;

inline void wait_a_cycle() { swapcontext(&running->context, &scheduler); }

inline void begin_iteration() {
  wait_a_cycle();
  running->iteration++;
}

// With no control ports, a process is called again as soon as it returns.
inline void repeat_frames() {
  while (true) running->frame();
}

inline void start(std::function<void()> frame) {
  Process& process = processes.emplace_back();
  process.frame = frame;
  process.iteration = cycle;  // later than any before a reset
  getcontext(&process.context);
  process.context.uc_stack.ss_sp = process.stack.get();
  process.context.uc_stack.ss_size = STACK_BYTES;
  makecontext(&process.context, repeat_frames, 0);
}

// Ends every process, and limits the next run. Static variables keep their values, even those that Vitis would reset.
inline void reset(long cycles) {
  processes.clear();
  last_move = cycle;
  last_cycle = cycle + cycles;
}

inline void run() {
  std::minstd_rand random(STALL_SEED);
  for (; cycle < std::min(last_move + PATIENCE, last_cycle); cycle++) {
    for (Process& process : processes) {
      if (cycle < process.stalled_until) continue;
      if (STALL_SEED && random() % 16 == 0) process.stalled_until = cycle + random() % 40;
      running = &process;
      swapcontext(&scheduler, &process.context);
    }
  }
  running = nullptr;
}

// One word of a memory, which holds the code to what its DEPENDENCE pragmas promise.
template <typename Word>
struct Watched {
  Word word;
  const char* name = "";
  long distance = 0;   // the fewest iterations from a write to a read
  bool apart = false;  // no iteration both reads and writes it
  long written = LONG_AGO;
  long read = LONG_AGO;

  operator Word() {
    read = running->iteration;
    if (read - written < distance) fail(name, "is read sooner after a write than its pragma says");
    if (apart && read == written) fail(name, "is written and read in one iteration");
    return word;
  }

  void operator=(const Word& value) {
    written = running->iteration;
    if (apart && read == written) fail(name, "is read and written in one iteration");
    word = value;
  }
};

template <typename Memory, typename Action>
bool for_each_word(Memory& memory, Action action) {
  if constexpr (std::is_array_v<Memory>) {
    for (auto& part : memory) for_each_word(part, action);
  } else {
    action(memory);
  }
  return true;
}

template <typename Memory>
bool promise_distance(Memory& memory, const char* name, long distance) {
  return for_each_word(memory, [=](auto& word) {
    word.name = name;
    word.distance = distance + FURTHER;
  });
}

template <typename Memory>
bool promise_apart(Memory& memory) {
  return for_each_word(memory, [](auto& word) { word.apart = true; });
}

// The bits of a struct whose one member is an array of integers.
template <typename Struct>
int packed_bits(const Struct& value) {
  const auto& [elements] = value;
  using Element = std::decay_t<decltype(elements[0])>;
  if constexpr (std::is_integral_v<Element>) {
    return 8 * sizeof(elements);
  } else {
    return Element::width * std::size(elements);
  }
}

template <typename Word>
int packed_bits(const Watched<Word>& watched) {
  return packed_bits(watched.word);
}

// Only the streams are held to Vitis's limit of 4,096 bits. That covers an aggregate if it is no wider than a stream
// of its unit, rounded up to 32 bits: the limit is a multiple of that.
template <typename Config, typename Memory>
bool check_aggregate(Memory& memory, const char* name) {
  const int in_bits = Config::In0::BITS * Config::In0::LANES;
  const int out_bits = Config::Out0::BITS * Config::Out0::LANES;
  const int allowed = (std::max(in_bits, out_bits) + 31) / 32 * 32;
  return for_each_word(memory, [=](auto& word) {
    if (packed_bits(word) > allowed) fail(name, "is aggregated to more bits than a stream of its unit has");
  });
}

}  // namespace sim

namespace hls {

template <typename Beat>
class stream {
 public:
  std::vector<long> write_cycles;

  stream(const char* = "") {}

  void set_depth(long beats) { depth = sim::DEEPEST ? std::min(beats, sim::DEEPEST) : beats; }

  bool empty() const { return beats.empty(); }

  bool read_nb(Beat& beat) {
    if (!can_read()) return false;
    beat = read();
    return true;
  }

  Beat read() {
    while (!can_read()) sim::wait_a_cycle();
    const Beat beat = beats.front();
    beats.pop_front();
    last_read = sim::cycle;
    sim::last_move = sim::cycle;
    return beat;
  }

  void write(const Beat& beat) {
    while (!can_write()) sim::wait_a_cycle();
    beats.push_back(beat);
    write_cycles.push_back(sim::cycle);
    sim::last_move = sim::cycle;
  }

 private:
  std::deque<Beat> beats;
  long depth = 0;  // a port has none: its other end is the bench
  long last_read = sim::LONG_AGO;

  bool can_read() const {
    if (depth == 0 || beats.empty()) return !beats.empty();
    const long oldest_written = write_cycles[write_cycles.size() - beats.size()];
    return oldest_written < sim::cycle;
  }

  bool can_write() const {
    const long taken_places = beats.size() + (last_read == sim::cycle);
    return depth == 0 || taken_places < depth;
  }
};

}  // namespace hls

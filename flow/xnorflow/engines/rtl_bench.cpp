// Streams frames through the core. Each port has a file of its beats, PORT.bin, in the folder that is named.
// The engine defines INPUTS and OUTPUTS, as lists of PORT(name, bytes in a beat, beats in a frame).
// LOADER is such a list too: the ports of the weights and of their receipt, or nothing.
// So is STREAMED, whose files have one frame each, and are sent over and over.
//
//   simulator FOLDER FRAMES PATIENCE SEED HOLD CYCLES [WAVES]
//
// The core is in a deadlock when no beat has moved for PATIENCE cycles.
// A SEED other than 0 stalls every port at random, and keeps the outputs shut for the first HOLD cycles.
// CYCLES other than 0 ends the run there, even in the middle of a frame.
// FOLDER/ends.bin gets the cycle of each frame's last output beat, counted from the first input beat.
// If the engine defines HALF_PERIOD_PS, every signal is written to the file WAVES.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "Vtop.h"
#ifdef HALF_PERIOD_PS
#include "verilated_fst_c.h"
#endif

namespace {

constexpr int RESET_CYCLES = 4;

#ifdef HALF_PERIOD_PS
class Waves {
 public:
  Waves(Vtop& core, const char* path) {
    core.contextp()->traceEverOn(true);
    core.trace(&file, EVERY_LEVEL);
    file.open(path);
  }

  void record() { file.dump(HALF_PERIOD_PS * half_cycles++); }

 private:
  static constexpr int EVERY_LEVEL = 99;
  VerilatedFstC file;  // is only whole once it has been destroyed
  uint64_t half_cycles = 0;
};
#else
struct Waves {
  Waves(Vtop&, const char*) {}
  void record() {}
};
#endif

struct Port {
  const char* name;
  void* data;
  CData& valid;
  CData& ready;
  size_t bytes;
  uint64_t beats_per_frame;
  std::FILE* file = nullptr;
  uint64_t beats = 0;    // that have moved
  uint64_t chance = 4;   // in four, that it is willing in a cycle
  bool waiting = false;  // a beat was offered and not taken
  std::vector<uint8_t> offered = std::vector<uint8_t>(bytes);

  bool moves() const { return valid && ready; }
  bool has_moved(uint64_t frames) const { return beats >= frames * beats_per_frame; }
};

struct Fault {};  // of the core

[[noreturn]] void fault(const Port& port, const char* problem) {
  const unsigned long long beat = port.beats % port.beats_per_frame;
  const unsigned long long frame = port.beats / port.beats_per_frame;
  std::printf("fault: %s %s, at beat %llu of frame %llu\n", port.name, problem, beat, frame);
  throw Fault();
}

[[noreturn]] void file_error(const std::string& path) {
  std::printf("error: %s: %s\n", path.c_str(), std::strerror(errno));
  std::exit(1);
}

void report_progress(size_t frames) {
  static auto last = std::chrono::steady_clock::now();
  if (std::chrono::steady_clock::now() - last < std::chrono::milliseconds(100)) return;
  last = std::chrono::steady_clock::now();
  std::printf("frames: %zu\n", frames);
  std::fflush(stdout);
}

class Bench {
 public:
  Bench(Vtop& core, char** arguments)
      : core(core),
        folder(std::string(arguments[1]) + "/"),
        frames(std::stoull(arguments[2])),
        patience(std::stoull(arguments[3])),
        seed(std::stoull(arguments[4])),
        hold(std::stoull(arguments[5])),
        most_cycles(std::stoull(arguments[6])),
        waves(core, arguments[7]) {
    for (Port& port : inputs) open(port, "rb");
    for (Port& port : streamed) open(port, "rb");
    for (Port& port : outputs) open(port, "wb");
  }

  void run() {
    reset();
    if (!loader.empty()) load(loader[0], loader[1]);
    for (cycle = 0; ends.size() < frames && (!most_cycles || cycle < most_cycles); cycle++) {
      drive_ports();
      set_clock(0);
      for (Port& port : inputs) watch_input(port);
      for (Port& port : streamed) watch_streamed(port);
      for (Port& port : outputs) watch_output(port);
      watch_frames();
      set_clock(1);
      if (core.contextp()->gotError()) return;  // a module has printed which of its contracts is broken
    }
    save();
  }

 private:
  Vtop& core;
  const std::string folder;
  const uint64_t frames, patience, seed, hold, most_cycles;
  Waves waves;
#define PORT(name, bytes, beats) Port{#name, &core.name##_tdata, core.name##_tvalid, core.name##_tready, bytes, beats},
  std::vector<Port> inputs{INPUTS};
  std::vector<Port> outputs{OUTPUTS};
  std::vector<Port> loader{LOADER};
  std::vector<Port> streamed{STREAMED};
  uint64_t noise_state = seed;
  uint64_t cycle = 0;
  uint64_t start = 0;         // the cycle of the first input beat, which is never cycle 0
  uint64_t last_beat = hold;  // the cycle from which patience counts
  std::vector<uint64_t> ends;

  void open(Port& port, const char* mode) {
    port.valid = port.ready = 0;
    port.file = std::fopen((folder + port.name + ".bin").c_str(), mode);
    if (!port.file) file_error(folder);
  }

  void set_clock(bool level) {
    core.clk = level;
    core.eval();
    waves.record();
  }

  void reset() {
    core.rst_n = 0;
    for (int edge = 0; edge < 2 * RESET_CYCLES; edge++) set_clock(edge % 2);
    core.rst_n = 1;
  }

  // A reset follows, as it does in the shell. The weights must outlast it.
  void load(Port& weights, Port& receipt) {
    open(weights, "rb");
    receipt.ready = 1;
    for (uint64_t still = 0; !receipt.beats; still++) {
      if (still > patience) fault(weights, "is in a deadlock");
      if (!weights.waiting) {
        weights.valid = !weights.has_moved(1) && willing(weights);
        if (weights.valid && std::fread(weights.data, weights.bytes, 1, weights.file) != 1) file_error(folder);
      }
      set_clock(0);
      weights.waiting = weights.valid && !weights.ready;
      if (weights.moves()) {
        weights.beats++;
        still = 0;
      }
      if (receipt.moves()) {
        // The file's last word, which is still on the port, is the checksum of the others.
        if (std::memcmp(receipt.data, weights.data, receipt.bytes)) fault(receipt, "gives a wrong checksum");
        receipt.beats++;
      }
      set_clock(1);
    }
    reset();
  }

  // Knuth's linear congruential generator, of which only the upper bits are good.
  uint64_t noise() {
    noise_state = noise_state * 6364136223846793005u + 1442695040888963407u;
    return noise_state >> 33;
  }

  // Under stalls, each port goes through stretches in which it is slow, quick or in between.
  bool willing(Port& port) {
    if (!seed) return true;
    if (noise() % 64 == 0) port.chance = 1 + noise() % 4;
    return noise() % 4 < port.chance;
  }

  void drive_ports() {
    for (Port& port : inputs) {
      if (port.waiting) continue;
      port.valid = cycle > 0 && !port.has_moved(frames) && willing(port);
      if (port.valid && std::fread(port.data, port.bytes, 1, port.file) != 1) file_error(folder);
    }
    for (Port& port : streamed) {
      if (port.waiting) continue;
      if (port.beats % port.beats_per_frame == 0) std::rewind(port.file);
      port.valid = cycle > 0 && willing(port);
      if (port.valid && std::fread(port.data, port.bytes, 1, port.file) != 1) file_error(folder);
    }
    for (Port& port : outputs) port.ready = cycle >= hold && willing(port);
  }

  void watch_input(Port& port) {
    port.waiting = port.valid && !port.ready;
    if (!port.moves()) return;
    port.beats++;
    if (!start) start = cycle;
    last_beat = std::max(last_beat, cycle);
  }

  // Weights for a frame that was never sent are no sign of life.
  void watch_streamed(Port& port) {
    port.waiting = port.valid && !port.ready;
    if (!port.moves()) return;
    if (!port.has_moved(frames)) last_beat = std::max(last_beat, cycle);
    port.beats++;
  }

  void watch_output(Port& port) {
    const bool held = port.valid && !std::memcmp(port.data, port.offered.data(), port.bytes);
    if (port.waiting && !held) fault(port, "changes while it waits for tready");
    port.waiting = port.valid && !port.ready;
    if (port.waiting) std::memcpy(port.offered.data(), port.data, port.bytes);
    // A core may begin a frame that was never sent, where its first results are made of padding alone.
    if (!port.moves() || port.has_moved(frames)) return;
    if (std::fwrite(port.data, port.bytes, 1, port.file) != 1) file_error(folder);
    port.beats++;
    last_beat = cycle;
  }

  // A frame ends when the last of the outputs has given it.
  void watch_frames() {
    const auto is_late = [&](const Port& port) { return !port.has_moved(ends.size() + 1); };
    const auto late = std::find_if(outputs.begin(), outputs.end(), is_late);
    if (late == outputs.end())
      ends.push_back(cycle - start);
    else if (cycle > last_beat + patience)
      fault(*late, "is in a deadlock");
    if (cycle % 1024 == 0) report_progress(ends.size());
  }

  void save() {
    for (Port& port : outputs)
      if (std::fclose(port.file)) file_error(folder);
    std::FILE* file = std::fopen((folder + "ends.bin").c_str(), "wb");
    if (!file) file_error(folder);
    if (std::fwrite(ends.data(), sizeof(uint64_t), ends.size(), file) != ends.size()) file_error(folder);
    if (std::fclose(file)) file_error(folder);
  }
};

}  // namespace

int main(int, char** arguments) {
  VerilatedContext context;
  context.threads(1);
  context.fatalOnError(false);  // a broken contract is a result, and no reason to abort
  Vtop core(&context);
  try {
    Bench(core, arguments).run();
  } catch (const Fault&) {
    // It is the bench's result, and so the status is 0.
  }
}

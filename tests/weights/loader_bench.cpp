// Drives the concurrent model of a C++ core that has one input, one output and a loader, by lines from standard input.
//
//   PORT CYCLE BEAT   the beat reaches that input so many cycles into the next run
//   run CYCLES 0      resets the core, runs it for at most so long, and prints PORT CYCLE BEAT for all that came out
#include <iostream>
#include <map>
#include <string>

#include "xnorflow_hls.cpp"

template <typename Stream>
void print(const char* port, Stream& stream, long began) {
  for (long cycle : stream.write_cycles) std::cout << port << " " << cycle - began << " " << stream.read() << "\n";
}

template <typename In, typename Out>
void drive(void (&top)(In&, xf::LoadWords&, Out&, xf::LoadWords&)) {
  std::multimap<long, std::pair<std::string, unsigned long long>> beats;
  std::string port;
  long cycle;
  unsigned long long beat;
  while (std::cin >> port >> cycle >> beat) {
    if (port != "run") {
      beats.insert({cycle, {port, beat}});
      continue;
    }
    In s_axis;
    Out m_axis;
    xf::LoadWords w_axis, r_axis;
    const long began = sim::cycle;
    sim::reset(cycle);
    sim::start([&] {
      for (auto next = beats.begin(); next != beats.end() && began + next->first <= sim::cycle; next = beats.erase(next)) {
        next->second.first == "w_axis" ? w_axis.write(next->second.second) : s_axis.write(next->second.second);
      }
      sim::wait_a_cycle();
    });
    top(s_axis, w_axis, m_axis, r_axis);
    beats.clear();
    print("m_axis", m_axis, began);
    print("r_axis", r_axis, began);
    std::cout << "end" << std::endl;
  }
}

int main() { drive(xnorflow_hls); }

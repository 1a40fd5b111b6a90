// For test benches only: moves frames between a port and a file that holds its beats, byte for byte.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

#include "port.hpp"

namespace xf {

template <int BYTES, int BEATS>
class FilePort {
  using Bytes = Port<BYTES>;
  using Word = typename Bytes::Word;

 public:
  typename Bytes::Stream stream;

  FilePort(const std::string& name, const char* mode) : name(name), file(std::fopen(name.c_str(), mode)) {
    if (!file) fail("cannot be opened");
  }

  ~FilePort() {
    if (std::fclose(file)) fail("cannot be written");
  }

  // Puts the file's next frame into the stream, if there is one.
  bool send() {
    for (int beat = 0; beat < BEATS; beat++) {
      if (std::fread(bytes, BYTES, 1, file) != 1) return false;
      Word word = Bytes::zero();
      for (int n = 0; n < BYTES; n++) {
        Bytes::template set<8>(word, n, bytes[n]);
      }
      stream.write(word);
    }
    return true;
  }

  // For streamed weights, whose file has one frame that serves for all.
  void send_again() {
    std::rewind(file);
    if (!send()) fail("is too short");
  }

  // Takes a frame from the stream, and compares it with the file's next or appends it.
  void receive(bool compare) {
    for (int beat = 0; beat < BEATS; beat++) {
      if (stream.empty()) fail("gets too few beats");
      const Word word = stream.read();
      for (int n = 0; n < BYTES; n++) {
        bytes[n] = Bytes::template get<8>(word, n).to_uint();
      }
      if (compare) {
        compare_beat();
      } else {
        append_beat();
      }
    }
  }

 private:
  std::string name;
  std::FILE* file;
  uint8_t bytes[BYTES];  // the beat at hand

  void compare_beat() {
    for (int n = 0; n < BYTES; n++) {
      if (std::fgetc(file) != bytes[n]) fail("differs from the result");
    }
  }

  void append_beat() {
    if (std::fwrite(bytes, BYTES, 1, file) != 1) fail("cannot be written");
  }

  void fail(const char* problem) const {
    std::printf("error: %s %s\n", name.c_str(), problem);
    std::exit(1);
  }
};

}  // namespace xf

// Answers `nn_task in-memory ...`, by which grading times an operation with no reading or writing of files.
// OPERATORS.md says how to use it.
#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>

// The standard library cannot map a file. This is declared here so that no POSIX header is needed.
extern "C" void* mmap(void*, std::size_t, int, int, int, long) noexcept;

namespace in_memory {

struct Buffer {
  float* values;
  std::size_t count;
};

// Holds every input and output by the name of its flag, such as "a" and "out". Inputs may be overwritten.
using Buffers = std::map<std::string, Buffer>;

// Takes the words that follow `in-memory`, which end with a null pointer, and fills the outputs' buffers.
using Compute = std::function<void(char** words, const Buffers& buffers)>;

inline Buffer map(const std::filesystem::path& path) {
  constexpr int kReadWrite = 0x3, kSharedAndPopulated = 0x8001;
  const std::size_t bytes = std::filesystem::file_size(path);
  std::FILE* file = std::fopen(path.c_str(), "r+");
  if (file == nullptr) throw std::runtime_error("cannot open " + path.string());
  void* memory = mmap(nullptr, bytes, kReadWrite, kSharedAndPopulated, fileno(file), 0);
  std::fclose(file);
  if (memory == reinterpret_cast<void*>(-1)) throw std::runtime_error("cannot map " + path.string());
  return {static_cast<float*>(memory), bytes / sizeof(float)};
}

// Takes the words that follow `in-memory`. It computes twice: on zeros to warm up, and then on the clock.
inline void serve(char** words, const Compute& compute) {
  Buffers buffers;
  if (words[0] != nullptr) {
    for (char** flag = words + 1; flag[0] != nullptr && flag[1] != nullptr; flag += 2) {
      if (flag[1][0] == '/') buffers[flag[0] + 2] = map(flag[1]);
    }
    compute(words, buffers);
  }
  std::cout << "in-memory ready" << std::endl;

  std::string folder;
  if (!std::getline(std::cin, folder)) return;
  for (const auto& input : std::filesystem::directory_iterator(folder)) {
    buffers[input.path().filename()] = map(input.path());
  }
  compute(words, buffers);
  std::cout << "in-memory done" << std::endl;
}

}  // namespace in_memory

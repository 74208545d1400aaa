// How the steps of each process are told. It is settled beforehand, from a bounded sample of the file.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "analysis/answers/file_names.h"
#include "analysis/slice.h"
#include "store/block_reader.h"

namespace gputap::analysis {

// The last few kernels of one process. A graph's launch counts as its first kernel.
class RecentKernels {
 public:
  static constexpr size_t kLongest = 6;

  // False for a further kernel of the same launch.
  bool add(uint32_t name, uint64_t correlation) {
    if (correlation != 0 && std::exchange(correlation_, correlation) == correlation) return false;
    names_[++count_ % names_.size()] = name;
    return true;
  }

  uint64_t hash(size_t length) const {
    uint64_t value = 0;
    for (size_t back = 0; back < length; ++back)
      value = (value + names_[(count_ - back) % names_.size()] + 1) * 0x9e3779b97f4a7c15;
    return value;
  }

 private:
  std::array<uint32_t, 8> names_{};
  size_t count_ = 0;
  uint64_t correlation_ = 0;
};

// Kernels in a row that come once in each step. The last of them begins it.
struct LaunchPattern {
  // 0 where there is none.
  size_t length = 0;
  uint64_t hash = 0;
  uint32_t name = 0;
};

// The name, without its numbers, of the ranges that mark steps. Empty where none does.
std::string find_step_range(store::TraceFile& file, const FileSlice& slice, store::BlockReader& reader);
// By process.
std::map<uint32_t, LaunchPattern> find_launch_patterns(store::TraceFile& file, const FileSlice& slice,
                                                       store::BlockReader& reader, FileNames& names);

}  // namespace gputap::analysis

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/unique_fd.h"

namespace gputap::trace {

// Holds what is past a budget of memory. It is made in TMPDIR by the first write, and has no name. One thread
// writes, and afterwards any may read.
class ScratchFile {
 public:
  // Gives the offset.
  uint64_t append(std::span<const std::byte> bytes);
  void read(uint64_t offset, std::span<std::byte> bytes) const;
  // Gives their room back to the file system.
  void discard(uint64_t offset, uint64_t size) const;

 private:
  UniqueFd file_;
  uint64_t size_ = 0;
};

}  // namespace gputap::trace

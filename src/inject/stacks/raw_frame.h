#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "schema/records.h"

namespace gputap::inject {

// Of a deeper stack, the innermost frames are kept.
inline constexpr size_t kMaxStackDepth = 512;

// What tells one frame from another, with no string read.
struct RawFrame {
  static constexpr uint32_t kNative = UINT32_MAX;

  bool operator==(const RawFrame&) const = default;

  // A Python code object, or a return address.
  uintptr_t code = 0;
  // In bytes of Python's instructions.
  uint32_t offset = kNative;
  // From CodeStamps.
  uint32_t stamp = 0;
};

struct FrameText {
  std::string file;
  std::string function;
  Maybe32 line;
  uint64_t address = 0;
};

}  // namespace gputap::inject

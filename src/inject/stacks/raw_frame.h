#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "schema/records.h"

namespace gputap::inject {

// Of a deeper stack, the innermost frames are kept.
inline constexpr size_t kMaxStackDepth = 512;

// A PyTorch module, as a frame holds it.
struct RawModule {
  bool operator==(const RawModule&) const = default;

  uintptr_t object = 0;
  // Of where its type, its __dict__ and that one's entries lie. It tells the module from an earlier one at
  // that address.
  uint32_t stamp = 0;
  Gradients gradients{};
};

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
  // That it calls.
  RawModule module;
};

struct ModuleName {
  std::string path;
  std::string type;
};

struct FrameText {
  std::string file;
  std::string function;
  Maybe32 line;
  uint64_t address = 0;
  FrameKind kind{};
  ModuleName module;
  Gradients gradients{};
  uint32_t forward = 0;
  std::string forward_operator;
};

}  // namespace gputap::inject

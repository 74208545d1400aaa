// What the patches in a CUDA kernel write to device memory.
//
// Every warp has a place of its own, so none ever waits for another.
#pragma once

#include <cstdint>

namespace gputap::wire {

enum class WarpStep : uint32_t { kBarrier, kRelease, kLoad, kStore, kAtomic, kShared };

struct LoggedStep {
  uint64_t ns;
  uint32_t pc;  // its lower half
  WarpStep kind;
};

// By block, and in each by warp. All zero for one that never began.
struct LoggedWarp {
  uint64_t begin_ns;
  uint64_t end_ns;
  uint16_t unit;
  uint16_t slot;
  // Also those that found no room.
  uint32_t steps;
};

// Followed by `warps` LoggedWarps, and then by room for the steps of each. The recorder gets the steps
// without the room that was left.
struct WarpLog {
  uint64_t warps;
  uint64_t steps_per_warp;
};

static_assert(sizeof(LoggedStep) == 16 && sizeof(LoggedWarp) == 24 && sizeof(WarpLog) == 16);

}  // namespace gputap::wire

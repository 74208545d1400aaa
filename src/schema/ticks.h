// The one clock that agent and recorder both read.
#pragma once

#include <cstdint>

#include "base/system.h"
#include "schema/wire.h"

namespace gputap::wire {

inline uint64_t read_ticks([[maybe_unused]] ClockSource source) {
#if defined(__x86_64__)
  if (source == ClockSource::kCycleCounter) [[likely]] {
    return __builtin_ia32_rdtsc();
  }
#endif
  return clock_ns();
}

}  // namespace gputap::wire

// Hosts' wall clocks can be many milliseconds apart, but a collective ends on all its members together.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "store/trace_file.h"

namespace gputap::trace {

struct Alignment {
  // What to add to its times, beyond its shift.
  int64_t correction_ns = 0;
  // Equal for those that collectives have tied together.
  uint32_t clock = 0;
};

// For each file. `clocks` has for each the first file of its boot, and `shifts` what its wall clock gives.
std::vector<Alignment> align_clocks(std::span<const store::TraceFile> files, std::span<const uint32_t> clocks,
                                    std::span<const uint64_t> shifts);

}  // namespace gputap::trace

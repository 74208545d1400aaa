// A GPU has few counters, so profilers run a program several times to read them all. Such passes are one run.
#pragma once

#include <span>
#include <vector>

#include "import/source.h"

namespace gputap::formats {

// The files that one run of a profiler wrote.
using Pass = std::vector<const Source*>;

// Gathers the passes over each program. The first of them is the one to give the events.
std::vector<std::vector<Pass>> group_passes(std::span<const Pass> all);

}  // namespace gputap::formats

// Finds the events of an imported trace whose times the other events rule out. Profilers leave such times
// where the device never wrote a start or an end. docs/import.md has the rules.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "store/trace_file.h"

namespace gputap::formats {

// By start and end, what is wrong, such as "starts at time 0".
using ImpossibleTimes = std::map<std::pair<int64_t, int64_t>, std::string>;

// The trace's times are those of its source plus `offset_ns`, and the result has the source's.
ImpossibleTimes find_impossible_times(store::TraceFile& trace, uint64_t offset_ns);

}  // namespace gputap::formats

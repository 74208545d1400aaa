// What an imported trace says of where it came from.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/records.h"
#include "store/trace_file.h"

namespace gputap::formats {

struct ImportFacts {
  explicit ImportFacts(store::TraceFile& trace);

  bool is_kineto = false;
  std::string host;
  std::vector<Process> processes;
  uint64_t lost_events = 0;
  // On the trace's own clock.
  uint64_t begin_ns = 0;
  uint64_t end_ns = 0;
  // What to add to those to get the time since 1970.
  std::optional<uint64_t> to_wall_ns;
};

}  // namespace gputap::formats

// What telemetry says of the GPUs that were held below their clocks.
#pragma once

#include <vector>

#include "replay/graph.h"

namespace gputap::analysis {

struct Throttling {
  trace::DeviceKey device;
  // Its mean over the time that is replayed, and the most that it reached in the trace.
  double hertz = 0;
  double full_hertz = 0;
  // Else by heat, or by a signal of the board's.
  bool is_by_power = false;
};

// Those that were throttled for at least a tenth of that time.
std::vector<Throttling> find_throttling(const replay::Graph& graph);

}  // namespace gputap::analysis

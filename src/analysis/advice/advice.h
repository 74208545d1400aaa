// Gives each finding its gain, adds those of a busy GPU, and ranks them.
#pragma once

#include <optional>
#include <vector>

#include "analysis/findings.h"
#include "model/program.h"
#include "replay/graph.h"

namespace gputap::analysis {

struct AdviceBasis {
  model::Program program;
  // What makes a finding's cost that of one step, or of one device's span.
  double repeats = 1;
  // That step or span, without recording. It stands in where the graph is empty.
  double whole_ns = 0;
  std::optional<uint32_t> straggler;
  // Of all compilations, the share that were not their line's first.
  double recompiled_share = 0;
  // The trace says what recording added, or that was little.
  bool knows_host_speed = false;
  // It faulted, ran out of memory or hung, so the speed of its kernels does not matter yet.
  bool has_failed = false;
  // What costs less in the whole trace is left out, whatever its share.
  double least_cost_ns = 0;
};

// The graph is of what the findings are of. Those that would gain too little are taken out.
void advise(const replay::Graph& graph, const AdviceBasis& basis, std::vector<Finding>& findings);

}  // namespace gputap::analysis

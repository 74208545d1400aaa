#pragma once

#include "analysis/advice/workload.h"

namespace gputap::analysis {

// With the cost, sites, name and example of its pieces. `repeats` is how often the trace has what the replay
// stands for: its steady steps, or once for each process.
Finding describe(const Workload& work, const Proposal& proposal, double whole_ns, double repeats);

}  // namespace gputap::analysis

// Where the devices' time went in one stretch.
#pragma once

#include <optional>
#include <vector>

#include "analysis/cost_table.h"
#include "model/model.h"
#include "timeline/index.h"

namespace gputap::timeline {

// Reading them takes a few seconds.
inline constexpr uint64_t kMostStretchWork = 10'000'000;

// The rows' `all` amounts hold what lies inside `time`, which counts from the start. `events` has the
// streams. Without a process it is of all. Throws std::runtime_error where there is more work than
// kMostStretchWork.
analysis::CostTable stretch_costs(const model::Model& model, const Index& events, trace::Interval time,
                                  std::optional<uint32_t> process);

}  // namespace gputap::timeline

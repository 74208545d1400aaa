// What single steps cost. Their stretches of the trace are read again, so nothing is kept for each step.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <vector>

#include "analysis/cost_table.h"
#include "analysis/step_times.h"

namespace gputap::analysis {

using RowAmounts = boost::unordered_flat_map<RowId, Amount>;

// Calls `visit` once for each of `steps`, on any thread but one at a time. It may add rows to the table.
void for_each_step_cost(const model::Model& model, CostTable& table, std::vector<StepTime> steps,
                        const std::function<void(const StepTime&, const RowAmounts&)>& visit);

}  // namespace gputap::analysis

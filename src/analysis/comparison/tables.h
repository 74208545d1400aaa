// Where two sides' time differs: by operator, kernel, line, range, cause of idling, phase and module.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "analysis/comparison/change.h"
#include "analysis/comparison/run_costs.h"

namespace gputap::analysis {

// By dimension, each with the greatest significant change first.
using ChangeTables = std::array<std::vector<Change>, kDimensionCount>;

// Renumbers the run's lines to those of `model`, where an edit has moved them.
void follow_moved_lines(RunCosts& run, const RunCosts& model);

ChangeTables change_tables(const Sides& sides, bool is_by_step);

// The most telling dimension whose first change is at least half the greatest.
std::optional<Dimension> main_dimension(const ChangeTables& tables, bool has_other_vendor);

}  // namespace gputap::analysis

// The GPU time that each line and range causes.
#pragma once

#include <vector>

#include "analysis/cost_table.h"
#include "model/model.h"

namespace gputap::analysis {

struct GpuTime {
  uint64_t count = 0;
  uint64_t ns = 0;
};

struct LineCost {
  model::Site site;
  GpuTime work;
  uint64_t idle_ns = 0;
  // Only where it has most of the GPU time: the libraries' lines beneath it, the costliest first.
  std::vector<LineCost> library_lines;
};

// By the user's line, the costliest first. Autotuning is no line's work.
std::vector<LineCost> line_costs(const model::Model& model, const CostTable& table);

using GpuTimes = boost::unordered_flat_map<uint32_t, GpuTime>;

// By RangeNameId: with what those inside it launched.
GpuTimes range_times(const model::Model& model, const CostTable& table);

}  // namespace gputap::analysis

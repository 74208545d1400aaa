// How a job's time divides into phases, and how long its tokens took.
#pragma once

#include <optional>
#include <vector>

#include "analysis/cost_table.h"
#include "analysis/durations.h"
#include "analysis/steps.h"
#include "model/model.h"

namespace gputap::analysis {

// Of all processes.
struct PhaseCost {
  model::Phase phase{};
  uint64_t count = 0;
  uint64_t gpu_ns = 0;
  uint64_t host_ns = 0;
  // In the mean steady step.
  uint64_t step_gpu_ns = 0;
  uint64_t step_host_ns = 0;
};

struct Phases {
  // Those that took any time, in the order of a step. Empty where no process's are known.
  std::vector<PhaseCost> costs;
  model::Evidence evidence{};
  // Of the process that stands for all: the backward passes of most steps, and the evaluations between steps.
  uint64_t micro_batches = 0;
  uint64_t evaluations = 0;
};

// `steps` may be null.
Phases phase_costs(const model::Model& model, const CostTable& costs, const Steps* steps);

struct TokenTimes {
  // While decoding, over all the sequences.
  std::optional<double> per_second() const;

  // One for each request, and for each decoding step.
  Durations first;
  Durations further;
  // Of one sequence of each request.
  uint64_t prompt_tokens = 0;
  // Of all the sequences.
  uint64_t further_tokens = 0;
};

std::optional<TokenTimes> token_times(const model::Model& model);

}  // namespace gputap::analysis

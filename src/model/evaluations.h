// Finds where a process that trains ran its model without learning from it.
#pragma once

#include <vector>

#include "model/stretches.h"

namespace gputap::model {

struct Evaluation {
  trace::Interval time;
  // When the last pass or update before it began, and the first after it.
  uint64_t trained_at_ns = 0;
  uint64_t trains_again_ns = UINT64_MAX;
  // When the next step began to fetch its data, or to train.
  uint64_t resumed_ns = UINT64_MAX;
};

// In order, and apart.
std::vector<Evaluation> find_evaluations(const Stacks& stacks, const Stretches& stretches);

}  // namespace gputap::model

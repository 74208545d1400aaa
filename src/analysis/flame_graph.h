// GPU time by call site: the frames, or without any the ranges, and then the operator and the kernel.
#pragma once

#include <vector>

#include "analysis/cost_table.h"
#include "model/model.h"

namespace gputap::analysis {

struct FlameNode {
  // Node 0 is the root, and a parent's number is the lower.
  uint32_t id = 0;
  uint32_t parent = 0;
  // Of all beneath it.
  uint64_t ns = 0;
  // What is no frame has only its name, as `function`.
  model::Place place;
  bool is_work = false;
  bool is_users = false;
};

// The `count` greatest nodes, each after its parent.
std::vector<FlameNode> flame_graph(const model::Model& model, const CostTable& table, size_t count);

}  // namespace gputap::analysis

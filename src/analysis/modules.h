// What each of a model's modules costs, with those inside it.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/cost_table.h"
#include "model/model.h"

namespace gputap::analysis {

struct ModuleCost {
  uint64_t ns() const { return forward_ns + backward_ns; }

  std::string path;
  // Empty for a container that is never called.
  std::string class_name;
  // Its place in the list, which is the lower.
  Maybe32 parent;
  // Of the equal layers that it stands for.
  uint32_t count = 1;
  uint64_t forward_ns = 0;
  uint64_t backward_ns = 0;
  double flops = 0;
  Maybe64 peak_bytes;
};

// As a tree is read: each before those inside it, and the costliest of those first. `flops` and `peak_bytes`
// are by ModuleId. The flops are without those of the modules inside, and the peaks may be empty.
std::vector<ModuleCost> module_costs(const model::Model& model, const CostTable& costs,
                                     std::span<const double> flops, std::span<const uint64_t> peak_bytes);

// "model.layers.*.mlp" of "model.layers.7.mlp", and "Block_*" of Kineto's "Block_7".
std::string folded_path(std::string_view path);

// Modules of one class whose paths differ only in their numbers are one, and containers are left out.
std::vector<ModuleCost> folded(std::span<const ModuleCost> modules);

}  // namespace gputap::analysis

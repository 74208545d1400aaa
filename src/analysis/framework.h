// A job in its framework's own terms.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/modules.h"
#include "analysis/operators.h"
#include "analysis/phases.h"
#include "analysis/utilization.h"

namespace gputap::analysis {

// How much of the time has each fact.
struct Attribution {
  uint64_t all_ns = 0;
  uint64_t operator_ns = 0;
  uint64_t learned_ns = 0;
  uint64_t phase_ns = 0;
  // That of the forward and backward passes, and its part that has a module.
  uint64_t model_ns = 0;
  uint64_t module_ns = 0;
};

struct Framework {
  bool is_empty() const { return operators.empty() && modules.empty() && phases.costs.empty(); }

  // No device had work, so the times of operators and modules are those on the host.
  bool is_on_host = false;
  std::vector<OperatorCost> operators;
  std::vector<ModuleCost> modules;
  Phases phases;
  std::optional<TokenTimes> tokens;
  std::optional<Utilization> utilization;
  Attribution attribution;
};

struct FrameworkFacts {
  const CostTable& device_costs;
  // Of the operators, where no device had work. Else it has no rows.
  const CostTable& host_costs;
  const SignatureTotals& signatures;
  std::span<const Group> operators_on_host;
  std::span<const uint64_t> module_peaks;
  // May be null.
  const Steps* steps = nullptr;
};

Framework describe_framework(const model::Model& model, const FrameworkFacts& facts);

}  // namespace gputap::analysis

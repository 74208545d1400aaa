// What each of a framework's operators costs, and with which inputs.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/cost_table.h"
#include "analysis/groups.h"
#include "analysis/signature_totals.h"

namespace gputap::analysis {

// Of products, convolutions and attention. All is 0 for other operators.
struct FlopCount {
  void add(const FlopCount& other);
  std::optional<double> per_second() const;
  std::optional<double> share_of_peak() const;

  double flops = 0;
  double bytes = 0;
  // Of those calls, with the operators inside them.
  uint64_t ns = 0;
  // What they would take at their devices' peaks.
  double least_ns = 0;
  bool lacks_peak = false;
  // Inferred.
  bool is_tf32 = false;
};

struct ShapeCost {
  // The sizes of each input.
  std::vector<std::vector<uint64_t>> inputs;
  std::string dtype;
  uint64_t count = 0;
  uint64_t ns = 0;
  FlopCount work;
};

struct OperatorCost {
  // Its name, and its times on the host where the trace has those.
  Group host;
  // Without times on the host, only those that gave a device work.
  uint64_t calls = 0;
  // Without the operators inside it.
  GpuTime own;
  uint64_t learned_ns = 0;
  // Where no operator was around it: all that was done inside it, and all that the backward pass did for it.
  uint64_t forward_ns = 0;
  uint64_t backward_ns = 0;
  FlopCount work;
  // Of a generated kernel. Inferred from its name.
  std::vector<std::string> fused;
  // The costliest first.
  std::vector<ShapeCost> shapes;
};

// The costliest first.
std::vector<OperatorCost> operator_costs(const model::Model& model, const CostTable& costs,
                                         const SignatureTotals& totals, std::span<const Group> on_host);

}  // namespace gputap::analysis

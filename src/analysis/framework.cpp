#include "analysis/framework.h"

#include <algorithm>
#include <iterator>

namespace gputap::analysis {
namespace {

Attribution attribution_of(const CostTable& costs, const Framework& framework) {
  Attribution known;
  for (const CostRow& row : costs.rows) {
    const model::Context& context = row.cause.context;
    const uint64_t ns = at_least_zero(row.all.own_ns);
    known.all_ns += ns;
    known.operator_ns += context.operation != 0 ? ns : 0;
    known.phase_ns += context.phase != model::Phase::kOther ? ns : 0;
    const bool is_models = context.phase == model::Phase::kOther
                               ? framework.phases.costs.empty()
                               : context.phase == model::Phase::kBackward || runs_model(context.phase);
    known.model_ns += is_models ? ns : 0;
    known.module_ns += is_models && context.module != 0 ? ns : 0;
  }
  for (const OperatorCost& each : framework.operators) known.learned_ns += each.learned_ns;
  return known;
}

}  // namespace

Framework describe_framework(const model::Model& model, const FrameworkFacts& facts) {
  Framework framework{.is_on_host = !facts.host_costs.rows.empty()};
  // In a short run, a compiler's trials would outweigh the model.
  CostTable on_devices;
  std::ranges::copy_if(facts.device_costs.rows, std::back_inserter(on_devices.rows), [&](const CostRow& row) {
    return !model.compiled_work().is_autotuning(row.cause.context);
  });
  const CostTable& costs = framework.is_on_host ? facts.host_costs : on_devices;
  framework.operators = operator_costs(model, costs, facts.signatures, facts.operators_on_host);
  framework.modules = module_costs(model, costs, facts.signatures.module_flops, facts.module_peaks);
  framework.phases = phase_costs(model, on_devices, facts.steps);
  framework.tokens = token_times(model);
  if (facts.steps != nullptr) framework.utilization = utilization_of(facts.signatures, *facts.steps);
  framework.attribution = attribution_of(costs, framework);
  return framework;
}

}  // namespace gputap::analysis

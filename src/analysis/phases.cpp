#include "analysis/phases.h"

#include <algorithm>
#include <array>
#include <map>

#include "model/requests.h"

namespace gputap::analysis {
namespace {

using CostsByPhase = std::array<PhaseCost, model::kPhaseCount>;

void add_steady_steps(const model::Model& model, const Steps& steps, CostsByPhase& costs, Phases& phases) {
  std::map<uint64_t, uint64_t> steps_with_passes;
  for (const StepLog& log : steps.logs) {
    for (const StepTime& step : log.steady()) {
      const std::vector<model::PhaseTotals>& known = model.phases(step.process).steps;
      if (step.step > known.size()) continue;
      for (size_t phase = 0; phase < costs.size(); ++phase)
        costs[phase].step_host_ns += known[step.step - 1][phase].host_ns;
      if (&log == &steps.main())
        ++steps_with_passes[known[step.step - 1][static_cast<size_t>(model::Phase::kBackward)].passes];
    }
  }
  for (PhaseCost& cost : costs) {
    cost.step_gpu_ns /= std::max<uint64_t>(steps.steady.count(), 1);
    cost.step_host_ns /= std::max<uint64_t>(steps.steady.count(), 1);
  }
  const auto most =
      std::ranges::max_element(steps_with_passes, {}, [](const auto& each) { return each.second; });
  if (most != steps_with_passes.end()) phases.micro_batches = most->first;
  phases.evaluations = model.phases(steps.main().whole[0].process).evaluations.size();
}

}  // namespace

Phases phase_costs(const model::Model& model, const CostTable& costs, const Steps* steps) {
  Phases phases;
  CostsByPhase by_phase;
  bool is_known = false;
  for (uint32_t process = 0; process < model.trace().processes().size(); ++process) {
    const model::ProcessPhases& own = model.phases(process);
    if (!own.is_known) continue;
    is_known = true;
    phases.evidence = std::max(phases.evidence, own.evidence);
    for (size_t phase = 0; phase < by_phase.size(); ++phase) {
      by_phase[phase].phase = static_cast<model::Phase>(phase);
      by_phase[phase].count += own.totals[phase].passes;
      by_phase[phase].host_ns += own.totals[phase].host_ns;
    }
  }
  if (!is_known) return phases;
  for (const CostRow& row : costs.rows) {
    PhaseCost& cost = by_phase[static_cast<size_t>(row.cause.context.phase)];
    cost.gpu_ns += at_least_zero(row.all.own_ns);
    cost.step_gpu_ns += at_least_zero(row.steady.own_ns);
  }
  if (steps != nullptr) add_steady_steps(model, *steps, by_phase, phases);
  // What is of no phase comes last.
  std::rotate(by_phase.begin(), by_phase.begin() + 1, by_phase.end());
  for (const PhaseCost& cost : by_phase) {
    if (cost.count != 0 || cost.gpu_ns != 0 || cost.host_ns != 0) phases.costs.push_back(cost);
  }
  return phases;
}

std::optional<double> TokenTimes::per_second() const {
  if (further_tokens == 0 || further.total() == 0) return std::nullopt;
  return 1e9 * static_cast<double>(further_tokens) / static_cast<double>(further.total());
}

std::optional<TokenTimes> token_times(const model::Model& model) {
  TokenTimes times;
  for (const model::Request& request : time_requests(model)) {
    times.first.add(request.first_token_ns);
    for (const uint64_t ns : request.further_tokens_ns) times.further.add(ns);
    times.prompt_tokens += request.prompt_tokens;
    times.further_tokens += request.sequences * request.further_tokens_ns.size();
  }
  return times.first.count() != 0 ? std::optional(std::move(times)) : std::nullopt;
}

}  // namespace gputap::analysis

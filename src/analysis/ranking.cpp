#include "analysis/ranking.h"

#include <algorithm>
#include <set>
#include <vector>

#include "analysis/advice/advice.h"
#include "analysis/ranks/rank_findings.h"
#include "model/kernel_traits.h"

namespace gputap::analysis {
namespace {

model::Program find_program(const replay::Graph& graph, const CostTable& costs) {
  const model::Model& model = graph.model();
  model::SurroundingsReader reader(model);
  model::Surroundings all;
  std::set<model::NameId> kernels;
  for (const CostRow& row : costs.rows) {
    if (is_idle(row.cause.category)) continue;
    all.add(reader.of(row.cause.context));
    kernels.insert(row.cause.name);
  }
  return model::program_of(
      model, all,
      std::ranges::any_of(
          kernels,
          [&](model::NameId name) { return model::traits_of_kernel(model.names()[name]).is_pytorchs; }),
      graph.work().empty() ? Backend::kNone : std::get<Backend>(graph.work()[0].activity.device));
}

double recompiled_share(const Compilations& all) {
  double again_ns = 0;
  for (const Compilations::Line& line : all.lines) {
    if (line.count > 1) again_ns += static_cast<double>(line.ns) * (1 - 1 / static_cast<double>(line.count));
  }
  return again_ns / std::max(static_cast<double>(all.ns), 1.0);
}

}  // namespace

void rank_findings(const model::Model& model, Summary& summary) {
  Answers& answers = summary.answers;
  const Steps* steps = answers.are_findings_of_steps ? &*answers.steps : nullptr;
  const std::vector<uint32_t> late =
      answers.straggler ? std::vector{answers.straggler->process} : std::vector<uint32_t>();
  const replay::Graph graph = replay_graph(model, steps, late);
  answers.program = find_program(graph, answers.costs);

  AdviceBasis basis{answers.program};
  const auto devices =
      std::ranges::count_if(summary.devices, [](const auto& each) { return each.operations != 0; });
  const double repeats = steps != nullptr ? static_cast<double>(steps->breakdown.total()) /
                                                std::max(static_cast<double>(steps->steady.mean()), 1.0)
                                          : static_cast<double>(devices);
  basis.repeats = repeats > 0 ? repeats : 1;
  basis.whole_ns = static_cast<double>(answers.basis().total()) / basis.repeats;
  if (!late.empty()) basis.straggler = late[0];
  if (answers.compilations) basis.recompiled_share = recompiled_share(*answers.compilations);
  basis.knows_host_speed = answers.overhead_ns.has_value() || summary.is_light();
  basis.has_failed = std::ranges::any_of(answers.findings, [&](const Finding& finding) {
    return finding.kind == Finding::Kind::kOutOfMemory
               ? answers.memory.failures[0].outcome != OutOfMemory::Outcome::kSurvived
               : !finding.has_cost();
  });
  // A job that hung may have had its device for only microseconds.
  const trace::TimeAxis& axis = model.trace().axis();
  if (basis.has_failed)
    basis.least_cost_ns = std::min(static_cast<double>(axis.end_ns - axis.begin_ns) / 1000, 1e6);
  advise(graph, basis, answers.findings);
  explain_waiting(answers, static_cast<uint64_t>(basis.whole_ns), answers.basis().total(), answers.findings);
  summary.replay =
      steps != nullptr || !answers.steps ? describe_replay(graph) : replay_changes(model, answers, {});
  // These formats do not say when a kernel ran, so only what follows from its own name and time holds.
  if (std::ranges::any_of(summary.traces, [](const TraceSummary& each) {
        return each.source == "proton" || each.source == "autograd";
      })) {
    std::erase_if(answers.findings, [](const Finding& each) {
      return each.kind != Finding::Kind::kSlowPrecision && each.kind != Finding::Kind::kNoMixedPrecision;
    });
    summary.replay.reset();
  }
}

}  // namespace gputap::analysis

#include "analysis/replays.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <stdexcept>

#include "analysis/answers.h"
#include "replay/scenario.h"

namespace gputap::analysis {
namespace {

// A path with more pieces than this has its short ones joined.
constexpr size_t kMostWholePieces = 128;
constexpr replay::Coarseness kFinePath{.alone = 1.0 / 64, .full = 1.0 / 32, .least = 1.0 / 128};
constexpr replay::Coarseness kOutline{.alone = 0.1, .full = 1, .least = 0.05};

constexpr size_t kMostNamedRanks = 32;

uint64_t whole_ns(double ns) { return static_cast<uint64_t>(std::clamp(std::round(ns), 0.0, 0x1p63)); }

std::vector<PathStretch> describe_path(const model::Model& model, const replay::CriticalPath& path,
                                       const replay::Coarseness& coarseness) {
  std::vector<PathStretch> stretches;
  for (const replay::Stretch& each : replay::coarsened(path, coarseness)) {
    const uint64_t begin = each.time.begin - std::min(each.time.begin, model.trace().axis().begin_ns);
    stretches.push_back({each.kind,
                         each.name != 0 ? std::string(model.names()[each.name]) : "",
                         ProcessRef::of(model.trace(), each.process),
                         {begin, begin + each.time.ns()},
                         model.site(each.context),
                         each.pieces,
                         each.named_ns});
  }
  return stretches;
}

void add_critical_path(const replay::Graph& graph, Replay& replay) {
  const replay::CriticalPath path = replay::find_critical_path(graph);
  replay.path_owner = ProcessRef::of(graph.model().trace(), path.process);
  replay.path_step = path.step;
  replay.path_ns = path.ns;
  for (const replay::Stretch& each : path.stretches)
    replay.path_totals[static_cast<size_t>(each.kind)] += each.time.ns();
  replay.path = describe_path(graph.model(), path,
                              path.stretches.size() > kMostWholePieces ? kFinePath : replay::Coarseness());
  replay.outline = describe_path(graph.model(), path, kOutline);
}

void add_coverage(const replay::Graph& graph, Replay& replay) {
  std::set<uint32_t> processes;
  std::set<model::StepId> steps;
  for (const replay::Track& track : graph.data().tracks) {
    processes.insert(track.window.process);
    for (model::StepId step = 0; track.window.first_step != 0 && step + 1 < track.window.bounds.size();
         ++step)
      steps.insert(track.window.first_step + step);
  }
  for (const uint32_t process : processes)
    replay.processes.push_back(ProcessRef::of(graph.model().trace(), process));
  for (const model::StepId step : steps) {
    if (replay.steps.empty() || replay.steps.back().second + 1 != step) replay.steps.emplace_back(step, step);
    replay.steps.back().second = step;
  }
}

}  // namespace

replay::Graph replay_graph(const model::Model& model, const Steps* steps, std::span<const uint32_t> needed) {
  if (steps == nullptr) return {model, replay::sample_trace(model, {needed})};
  std::vector<replay::Subject> subjects;
  for (const StepLog& log : steps->logs) {
    if (log.steady().empty()) continue;
    replay::Subject& subject = subjects.emplace_back(replay::Subject{log.whole[0].process});
    for (const StepTime& step : log.steady()) {
      subject.steady.push_back(step.step);
      subject.durations_ns.push_back(static_cast<double>(step.duration_ns));
      subject.step_ns += static_cast<double>(step.duration_ns) / static_cast<double>(log.steady().size());
    }
  }
  return {model, replay::sample_steps(model, std::move(subjects), {needed})};
}

std::optional<Replay> describe_replay(const replay::Graph& graph, std::span<const replay::WhatIf> changes) {
  if (graph.empty()) return std::nullopt;
  const replay::Sample& sample = graph.sample();
  Replay replay{.is_of_steps = sample.is_of_steps,
                .is_of_parts = sample.stands_for_ns != 0,
                .steady_steps = sample.steady_steps,
                .all_processes = sample.subjects,
                .evidence = graph.data().evidence,
                .measured_ns = whole_ns(graph.measured_ns())};
  add_coverage(graph, replay);
  add_critical_path(graph, replay);

  replay::Scenario traced(graph, replay::Recording::kKept);
  replay.replayed_ns = whole_ns(traced.predict());
  for (const replay::WhatIf& change : changes)
    replay.changes.push_back({change.text(), change.apply(traced)});
  if (!changes.empty()) replay.predicted_ns = whole_ns(traced.predict());
  if (std::ranges::none_of(graph.host(), [](const replay::HostTime& each) { return each.recording_ns > 0; }))
    return replay;
  replay::Scenario untraced(graph, replay::Recording::kTakenOut);
  replay.untraced_ns = whole_ns(untraced.predict());
  for (const replay::WhatIf& change : changes) change.apply(untraced);
  if (!changes.empty()) replay.predicted_untraced_ns = whole_ns(untraced.predict());
  return replay;
}

std::optional<Replay> replay_changes(const model::Model& model, const Answers& answers,
                                     std::span<const replay::WhatIf> changes) {
  std::vector<uint32_t> needed;
  for (uint32_t process = 1; answers.straggler && process < model.trace().processes().size(); ++process) {
    const ProcessRef who = ProcessRef::of(model.trace(), process);
    if (who.pid == answers.straggler->who.pid && who.rank == answers.straggler->who.rank)
      needed.push_back(process);
  }
  for (const replay::WhatIf& change : changes) {
    // A pattern for very many ranks holds for those that the sample happens to have.
    if (const std::vector<uint32_t> named = change.processes(model.trace()); named.size() <= kMostNamedRanks)
      needed.insert(needed.end(), named.begin(), named.end());
  }
  const replay::Graph graph = replay_graph(model, answers.steps ? &*answers.steps : nullptr, needed);
  if (graph.empty() && !changes.empty())
    throw std::runtime_error("--what-if needs timed device work, and the trace has none");
  return describe_replay(graph, changes);
}

}  // namespace gputap::analysis

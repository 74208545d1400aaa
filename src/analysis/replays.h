// The replay of a trace's steady steps, and what it shows.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "analysis/process_ref.h"
#include "analysis/steps.h"
#include "replay/critical_path.h"
#include "replay/graph.h"
#include "replay/what_if.h"

namespace gputap::analysis {

// Of the steady `steps`, or without them of the whole trace. A sample of the ranks has the `needed`
// processes.
replay::Graph replay_graph(const model::Model& model, const Steps* steps,
                           std::span<const uint32_t> needed = {});

struct PathStretch {
  replay::StretchKind kind{};
  std::string name;
  ProcessRef who;
  // From the start of the trace.
  trace::Interval time;
  model::Site site;
  // Where it stands for several pieces, the kind, name and site are of those that took `named_ns`.
  uint64_t pieces = 0;
  uint64_t named_ns = 0;
};

// Its times are of a step, or without steps of the trace.
struct Replay {
  struct Change {
    std::string text;
    replay::WhatIf::Match match;
  };

  bool is_of_steps = false;
  // It holds only some stretches of them, or of the trace.
  bool is_of_parts = false;
  // The first and the last of each run, and how many steady ones there are.
  std::vector<std::pair<model::StepId, model::StepId>> steps;
  uint64_t steady_steps = 0;
  std::vector<ProcessRef> processes;
  uint64_t all_processes = 0;
  model::Evidence evidence{};

  uint64_t measured_ns = 0;
  uint64_t replayed_ns = 0;
  // With recording's overhead taken out, where the trace has an estimate of it.
  std::optional<uint64_t> untraced_ns;

  std::vector<Change> changes;
  std::optional<uint64_t> predicted_ns;
  std::optional<uint64_t> predicted_untraced_ns;

  // Whose step the path ends, and which. That is 0 without whole steps.
  ProcessRef path_owner;
  model::StepId path_step = 0;
  uint64_t path_ns = 0;
  // By kind.
  std::array<uint64_t, replay::kStretchKindCount> path_totals{};
  // The same path in at most a few hundred stretches, and in a few.
  std::vector<PathStretch> path;
  std::vector<PathStretch> outline;
};

// Absent where the graph is empty. Throws where a change matches nothing.
std::optional<Replay> describe_replay(const replay::Graph& graph,
                                      std::span<const replay::WhatIf> changes = {});

struct Answers;

// With the ranks that the changes name, and the straggler, among those that are replayed.
std::optional<Replay> replay_changes(const model::Model& model, const Answers& answers,
                                     std::span<const replay::WhatIf> changes);

}  // namespace gputap::analysis

#include "replay/critical_path.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <span>
#include <tuple>

#include "replay/scenario.h"

namespace gputap::replay {
namespace {

// The usual wait of a kernel for its start is shown as a part of it.
constexpr uint64_t kLongestUsualWait = 50'000;

struct StepOfTrack {
  double ns = 0;
  const Track* track = nullptr;
  size_t number = 0;
};

StepOfTrack median_step(const GraphData& graph, bool takes_longest) {
  std::vector<StepOfTrack> steps;
  for (const Track& track : graph.tracks) {
    for (size_t number = 0; number + 1 < track.work_ends.size(); ++number) {
      steps.push_back({graph.network.nodes[track.work_ends[number + 1]].end -
                           graph.network.nodes[track.work_ends[number]].end,
                       &track, number});
    }
  }
  std::ranges::stable_sort(steps, {}, &StepOfTrack::ns);
  return takes_longest ? steps.back() : steps[(steps.size() - 1) / 2];
}

Stretch stretch_of(const GraphData& graph, const Node& node) {
  const uint32_t process = graph.tracks[node.track].window.process;
  if (node.kind == NodeKind::kMark) return {.process = process, .kind = StretchKind::kQueue};
  if (node.kind == NodeKind::kWork) {
    const model::Activity& work = graph.works[node.piece].activity;
    const StretchKind kind = work.kind == model::ActivityKind::kCompute         ? StretchKind::kKernel
                             : work.kind == model::ActivityKind::kCommunication ? StretchKind::kCollective
                                                                                : StretchKind::kCopy;
    return {{}, process, kind, work.name, work.context};
  }
  // By HostKind.
  constexpr std::array kKinds{StretchKind::kHost,        StretchKind::kHost,
                              StretchKind::kCompilation, StretchKind::kOtherRanks,
                              StretchKind::kLaunch,      StretchKind::kLaunch,
                              StretchKind::kLaunch,      StretchKind::kSynchronization,
                              StretchKind::kAllocation,  StretchKind::kCodeLoading};
  const HostTime& host = graph.hosts[node.piece];
  return {{}, process, kKinds[static_cast<size_t>(host.kind)], host.name, host.context};
}

// Of those that follow each other.
Stretch joined(std::span<const Stretch> pieces) {
  using Key = std::tuple<uint32_t, StretchKind, model::NameId, model::StackId, model::NameId>;
  std::map<Key, std::pair<uint64_t, const Stretch*>> totals;
  std::array<uint64_t, 2> side_ns{};
  uint64_t count = 0;
  for (const Stretch& each : pieces) {
    totals
        .try_emplace({each.process, each.kind, each.name, each.context.stack, each.context.operation}, 0,
                     &each)
        .first->second.first += each.time.ns();
    side_ns[is_on_device(each.kind) ? 1 : 0] += each.time.ns();
    count += each.pieces;
  }
  const bool is_of_device = side_ns[1] > side_ns[0];
  const auto [named_ns, named] =
      std::ranges::max_element(totals, {}, [&](const auto& each) {
        return std::pair(is_on_device(each.second.second->kind) == is_of_device, each.second.first);
      })->second;
  // Other ranks' clocks may differ, so the rest is measured off from the named one.
  Stretch all = *named;
  for (const Stretch& each : pieces) {
    if (&each < named) all.time.begin -= each.time.ns();
    if (&each > named) all.time.end += each.time.ns();
  }
  all.pieces = std::max<uint64_t>(count, 1);
  all.named_ns = named_ns;
  return all;
}

}  // namespace

std::string_view key_of(StretchKind kind) {
  constexpr std::array<std::string_view, kStretchKindCount> kKeys{
      "kernel",          "collective", "copy",         "queue",       "host",       "launch",
      "synchronization", "allocation", "code_loading", "compilation", "other_ranks"};
  return kKeys[static_cast<size_t>(kind)];
}

CriticalPath find_critical_path(const Graph& graph) {
  const GraphData& data = graph.data();
  const Scenario unchanged(graph, Recording::kKept);
  const std::span<const NodeState> states = unchanged.states();
  const std::vector<double> begins = data.network.simulate(states);
  const auto [ns, track, number] = median_step(data, data.tracks[0].window.first_step == 0);
  const model::StepId first_step = track->window.first_step;
  CriticalPath path{track->window.process,
                    first_step != 0 ? first_step + static_cast<model::StepId>(number) : 0};

  NodeId id = track->work_ends[number + 1];
  const double floor = std::round(begins[track->work_ends[number]] + states[track->work_ends[number]].ns);
  double time = std::round(begins[id] + states[id].ns);
  const auto go_back_to = [&](double earlier, Stretch stretch, const Node& node) {
    earlier = std::max(std::round(earlier), floor);
    if (earlier >= time) return;
    stretch.time.begin = data.tracks[node.track].trace_time(earlier);
    stretch.named_ns = static_cast<uint64_t>(std::min(std::exchange(time, earlier) - earlier, 0x1p62));
    stretch.time.end = stretch.time.begin + stretch.named_ns;
    path.ns += stretch.named_ns;
    path.stretches.push_back(stretch);
  };
  while (time > floor) {
    const Node& node = data.network.nodes[id];
    Stretch stretch = stretch_of(data, node);
    go_back_to(begins[id], stretch, node);
    const Edge* edge = data.network.binding(id, states, begins);
    stretch.kind = StretchKind::kQueue;
    stretch.pieces = 0;
    go_back_to(edge != nullptr ? begins[edge->from] + edge->at * states[edge->from].ns : floor, stretch,
               node);
    if (edge == nullptr) break;
    id = edge->from;
  }
  std::ranges::reverse(path.stretches);
  return path;
}

std::vector<Stretch> coarsened(const CriticalPath& path, const Coarseness& coarseness) {
  const auto share_of = [&](uint64_t ns) { return static_cast<double>(ns) / static_cast<double>(path.ns); };
  const std::span<const Stretch> pieces = path.stretches;
  std::vector<Stretch> stretches;
  size_t first = 0;
  uint64_t ns = 0;
  const auto close_before = [&](size_t end) {
    if (end > first) stretches.push_back(joined(pieces.subspan(first, end - first)));
    first = end;
    ns = 0;
  };
  for (size_t index = 0; index < pieces.size(); ++index) {
    const Stretch& piece = pieces[index];
    const size_t opening = index;
    // A short wait goes with what it was for.
    const bool is_usual_wait = piece.kind == StretchKind::kQueue && piece.time.ns() <= kLongestUsualWait;
    if (is_usual_wait && index + 1 < pieces.size()) ++index;
    const Stretch& own = pieces[index];
    const bool is_alone = share_of(own.time.ns()) >= coarseness.alone;
    const bool changes_side =
        opening != 0 && (own.process != pieces[opening - 1].process ||
                         is_on_device(own.kind) != is_on_device(pieces[opening - 1].kind));
    if (is_alone || (changes_side && share_of(ns) >= coarseness.least)) close_before(opening);
    ns += own.time.ns() + (index != opening ? piece.time.ns() : 0);
    if (is_alone || share_of(ns) >= coarseness.full) close_before(index + 1);
  }
  close_before(pieces.size());
  return stretches;
}

}  // namespace gputap::replay

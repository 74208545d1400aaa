#include "replay/graph.h"

#include <algorithm>
#include <set>
#include <utility>

#include "replay/excerpt.h"
#include "replay/meetings.h"
#include "replay/track_builder.h"

namespace gputap::replay {
namespace {

// Growing them would take as long as filling them. Pages that stay unused cost nothing.
void reserve(GraphData& graph, std::span<const Excerpt> first_passage, size_t passages) {
  constexpr size_t kMostPieces = 4 * kDefaultEvents;
  size_t pieces = 0;
  for (const Excerpt& each : first_passage)
    pieces += passages * std::max(each.works.size(), each.calls.size());
  pieces = std::min(pieces + pieces / 4, kMostPieces);
  graph.works.reserve(pieces);
  graph.hosts.reserve(2 * pieces);
  graph.network.nodes.reserve(3 * pieces);
}

}  // namespace

Graph::Graph(const model::Model& model, Sample sample) : model_(&model), sample_(std::move(sample)) {
  for (const std::vector<Window>& passage : sample_.passages) {
    const size_t first_track = tracks.size();
    const size_t first_work = works.size();
    std::vector<HostCollective> collectives;
    std::vector<Excerpt> excerpts = read_excerpts(model, passage);
    if (tracks.empty()) reserve(*this, excerpts, sample_.passages.size());
    for (size_t index = 0; index < passage.size(); ++index)
      add_track(model, passage[index], std::exchange(excerpts[index], {}), *this, collectives);
    join_ranks(model, *this, first_track, first_work, collectives);
  }
  network.finish();
  if (model.trace().row_count(trace::kTableId<Synchronization>) == 0 &&
      model.trace().row_count(trace::kTableId<StreamWait>) == 0 &&
      std::ranges::any_of(hosts, [](const HostTime& each) { return each.kind == HostKind::kWait; }))
    evidence = model::Evidence::kInferred;

  double total_ns = 0;
  size_t steps = 0;
  std::set<uint32_t> processes;
  for (const Track& track : tracks) {
    total_ns += network.nodes[track.work_ends.back()].end - network.nodes[track.work_ends[0]].end;
    steps += track.work_ends.size() - 1;
    processes.insert(track.window.process);
  }
  if (total_ns <= 0) {
    static_cast<GraphData&>(*this) = {};
    return;
  }
  weight_ = sample_.stands_for_ns != 0
                ? sample_.stands_for_ns / total_ns
                : 1 / static_cast<double>(sample_.is_of_steps ? steps : processes.size());
  measured_ns_ = weight_ * total_ns;
}

}  // namespace gputap::replay

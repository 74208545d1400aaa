#include "replay/meetings.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "model/collective_log.h"

namespace gputap::replay {
namespace {

// The nodes of one collective. Each has the mark of its arrival just before it.
using Meeting = std::vector<NodeId>;

std::vector<Meeting> find_meetings(const model::Model& model, const GraphData& graph, size_t first_work,
                                   std::span<const HostCollective> host_collectives) {
  model::CollectiveLog log(model);
  std::map<std::pair<uint32_t, uint64_t>, NodeId> nodes;
  std::vector<size_t> works;
  for (size_t index = first_work; index < graph.works.size(); ++index) {
    const Work& work = graph.works[index];
    // Ranks are not equally far behind as a window opens, so those without a number cannot be counted off.
    const Track& track = graph.tracks[graph.network.nodes[graph.work_nodes[index]].track];
    const uint64_t launched = work.activity.call ? work.activity.call->end_ns : work.activity.time.begin;
    if (work.activity.kind == model::ActivityKind::kCommunication &&
        (launched >= track.window.from || work.activity.collective.sequence))
      works.push_back(index);
  }
  std::ranges::stable_sort(works, {}, [&](size_t index) { return graph.works[index].activity.time.begin; });
  for (const size_t index : works) {
    const model::Activity& activity = graph.works[index].activity;
    log.add(activity);
    nodes[{activity.process(), activity.time.begin}] = graph.work_nodes[index];
  }
  for (const auto& [range, node] : host_collectives) {
    log.add(range);
    if (node != kNone) nodes[{range.process, begin_of(range)}] = node;
  }
  std::vector<Meeting> meetings;
  log.match([&](const model::MatchedCollective& matched) {
    Meeting meeting;
    for (const model::CollectiveMember& member : matched.members) {
      if (const auto found = nodes.find({member.process, member.time.begin}); found != nodes.end())
        meeting.push_back(found->second);
    }
    if (meeting.size() > 1) meetings.push_back(std::move(meeting));
  });
  return meetings;
}

// How far the clock of each track that meets `own`, and is not `aligned`, is behind that one's.
std::map<Index, std::vector<double>> offsets_from(const std::vector<Node>& nodes, Index own,
                                                  std::span<const Meeting* const> meetings,
                                                  const std::set<Index>& aligned) {
  std::map<Index, std::vector<double>> offsets;
  for (const Meeting* meeting : meetings) {
    const double end =
        nodes[*std::ranges::find(*meeting, own, [&](NodeId id) { return nodes[id].track; })].end;
    for (const NodeId member : *meeting) {
      if (!aligned.contains(nodes[member].track))
        offsets[nodes[member].track].push_back(end - nodes[member].end);
    }
  }
  return offsets;
}

void shift(std::vector<Node>& nodes, Track& track, double offset) {
  track.offset = offset;
  for (NodeId id = track.origin; id < track.nodes_end; ++id) {
    nodes[id].begin += offset;
    nodes[id].end += offset;
  }
}

// Hosts' clocks can be far apart, but a collective ends on all its members together.
void align_clocks(const model::Model& model, GraphData& graph, std::span<const Meeting> meetings) {
  std::vector<Node>& nodes = graph.network.nodes;
  std::map<Index, std::vector<const Meeting*>> meetings_of;
  for (const Meeting& meeting : meetings) {
    for (const NodeId member : meeting) meetings_of[nodes[member].track].push_back(&meeting);
  }
  std::set<Index> aligned;
  for (const auto& [first, own] : meetings_of) {
    if (!aligned.insert(first).second) continue;
    std::vector<Index> open{first};
    for (size_t next = 0; next < open.size() && aligned.size() < meetings_of.size(); ++next) {
      const Track& known = graph.tracks[open[next]];
      for (auto& [other, offsets] : offsets_from(nodes, open[next], meetings_of[open[next]], aligned)) {
        Track& track = graph.tracks[other];
        std::ranges::sort(offsets);
        const bool is_exact = model.share_a_clock(known.window.process, track.window.process);
        shift(nodes, track,
              is_exact ? known.offset + known.time_of(track.zero) : offsets[offsets.size() / 2]);
        aligned.insert(other);
        open.push_back(other);
      }
    }
  }
}

// A member that ended before another came, as a broadcast's root or a sender can, did not wait for that one.
void join_members(GraphData& graph, Meeting meeting) {
  Network& network = graph.network;
  const auto arrival = [&](NodeId member) { return network.nodes[member - 1].end; };
  std::ranges::stable_sort(meeting, {}, arrival);
  // When the first so many have come.
  std::vector<NodeId> present;
  for (const NodeId member : meeting) {
    const NodeId mark = network.add({arrival(member), arrival(member), kNone, network.nodes[member].track});
    network.link({member - 1, mark});
    if (!present.empty()) network.link({present.back(), mark});
    present.push_back(mark);
  }
  for (const NodeId member : meeting) {
    Node& node = network.nodes[member];
    const auto count =
        static_cast<size_t>(std::ranges::upper_bound(meeting, node.end, {}, arrival) - meeting.begin());
    network.link({.from = present[count - 1], .to = member, .kind = EdgeKind::kOtherRank});
    node.begin = std::max(node.begin, arrival(meeting[count - 1]));
    if (node.kind == NodeKind::kWork) {
      graph.works[node.piece].ns = node.end - node.begin;
    } else {
      graph.hosts[node.piece].ns = node.end - node.begin;
      graph.hosts[node.piece].waited_ns = node.begin - arrival(member);
    }
  }
}

}  // namespace

void join_ranks(const model::Model& model, GraphData& graph, size_t first_track, size_t first_work,
                std::span<const HostCollective> host_collectives) {
  if (graph.tracks.size() - first_track < 2) return;
  std::vector<Meeting> meetings = find_meetings(model, graph, first_work, host_collectives);
  align_clocks(model, graph, meetings);
  for (Meeting& meeting : meetings) join_members(graph, std::move(meeting));
}

}  // namespace gputap::replay

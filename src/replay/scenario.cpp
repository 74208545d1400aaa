#include "replay/scenario.h"

#include <algorithm>

namespace gputap::replay {

Scenario::Scenario(const Graph& graph, Recording recording) : graph_(&graph) {
  states_.reserve(data().network.nodes.size());
  for (const Node& node : data().network.nodes) states_.push_back({node.end - node.begin});
  for (Index host = 0; recording == Recording::kTakenOut && host < graph.host().size(); ++host)
    set_host(host, host_ns(host) - graph.host()[host].recording_ns);
}

NodeId Scenario::node_of_start(Index work) const {
  const bool has_arrival = graph_->work()[work].activity.kind == model::ActivityKind::kCommunication;
  return data().work_nodes[work] - (has_arrival ? 1 : 0);
}

void Scenario::remove_work(Index work) {
  set_work(work, 0);
  states_[node_of_start(work)].prompt = UINT8_MAX;
}

void Scenario::remove_launch(Index work, double kept) {
  const Work& piece = graph_->work()[work];
  if (piece.call == kNone || piece.is_in_graph) return;
  const std::span<const HostTime> hosts = graph_->host();
  set_host(piece.call, 0);
  states_[data().host_nodes[piece.call]].ignored |= bit_of(EdgeKind::kRoom);
  for (Index host = piece.call; host-- != 0 && hosts[host].call == piece.call;) {
    if (hosts[host].kind == HostKind::kBetweenCalls) scale_host(host, kept);
  }
}

void Scenario::remove_wait(Index host) {
  states_[data().host_nodes[host]].ignored |= bit_of(EdgeKind::kWait);
  if (graph_->host()[host].kind == HostKind::kWait) set_host(host, 0);
}

void Scenario::make_asynchronous(Index copy) {
  const Index call = graph_->work()[copy].call;
  if (call == kNone) return;
  const std::span<const HostTime> hosts = graph_->host();
  for (Index host = call + 1; host < hosts.size(); ++host) {
    if (hosts[host].kind == HostKind::kBetweenCalls) continue;
    if (hosts[host].kind != HostKind::kWait || hosts[host].context.stack != hosts[call].context.stack) break;
    remove_wait(host);
  }
}

double Scenario::predict() const {
  const Network& network = data().network;
  const std::vector<double> begins = network.simulate(states_);
  const auto measured = [&](const std::vector<NodeId>& marks) {
    return network.nodes[marks.back()].end - network.nodes[marks[0]].end;
  };
  const auto replayed = [&](const std::vector<NodeId>& marks) {
    return begins[marks.back()] + states_[marks.back()].ns - begins[marks[0]] - states_[marks[0]].ns;
  };
  double total_ns = 0;
  for (const Track& track : data().tracks) {
    // A device that only eats up the host's lead will have to keep the host's pace once that is gone.
    const double host_ns = measured(track.host_ends);
    const double pace = host_ns > 0 ? std::min(1.0, measured(track.work_ends) / host_ns) : 0;
    total_ns += std::max(replayed(track.work_ends), pace * replayed(track.host_ends));
  }
  return graph_->weight() * total_ns;
}

}  // namespace gputap::replay

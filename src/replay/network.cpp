#include "replay/network.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace gputap::replay {
namespace {

double ready_by(const Edge& edge, std::span<const NodeState> states, std::span<const double> begins) {
  const bool is_prompt = (states[edge.to].prompt & bit_of(edge.kind)) != 0;
  return begins[edge.from] + edge.at * states[edge.from].ns + (is_prompt ? 0 : edge.lag);
}

}  // namespace

void Network::finish() {
  first_edges_.assign(nodes.size() + 1, 0);
  for (const Edge& edge : edges_) ++first_edges_[edge.to + 1];
  std::partial_sum(first_edges_.begin(), first_edges_.end(), first_edges_.begin());
  std::vector<uint32_t> next = first_edges_;
  std::vector<Edge> sorted(edges_.size());
  for (const Edge& edge : edges_) sorted[next[edge.to]++] = edge;
  edges_ = std::move(sorted);
  sort_nodes();
}

// Depth first, on a stack of its own: a queue is one chain of all its work.
void Network::sort_nodes() {
  enum class Visit : uint8_t { kNot, kOpen, kDone };
  std::vector<Visit> visits(nodes.size());
  std::vector<std::pair<NodeId, uint32_t>> open;
  const auto enter = [&](NodeId node) {
    visits[node] = Visit::kOpen;
    open.emplace_back(node, first_edges_[node]);
  };
  order_.reserve(nodes.size());
  for (NodeId root = 0; root < nodes.size(); ++root) {
    if (visits[root] == Visit::kNot) enter(root);
    while (!open.empty()) {
      auto& [node, next] = open.back();
      if (next == first_edges_[node + 1]) {
        visits[node] = Visit::kDone;
        order_.push_back(node);
        open.pop_back();
      } else if (Edge& edge = edges_[next++]; visits[edge.from] == Visit::kOpen) {
        edge.from = kNone;
      } else if (visits[edge.from] == Visit::kNot) {
        enter(edge.from);
      }
    }
  }
}

const Edge* Network::binding(NodeId node, std::span<const NodeState> states,
                             std::span<const double> begins) const {
  const Edge* last = nullptr;
  double last_ns = 0;
  for (const Edge& edge : edges_to(node)) {
    if (edge.from == kNone || (states[node].ignored & bit_of(edge.kind)) != 0) continue;
    const double ns = ready_by(edge, states, begins);
    if (last == nullptr || ns > last_ns) {
      last = &edge;
      last_ns = ns;
    }
  }
  return last;
}

std::vector<double> Network::simulate(std::span<const NodeState> states) const {
  std::vector<double> begins(nodes.size());
  for (const NodeId node : order_) {
    const Edge* edge = binding(node, states, begins);
    begins[node] = edge != nullptr ? ready_by(*edge, states, begins) : nodes[node].begin;
  }
  return begins;
}

}  // namespace gputap::replay

// Stretches of time, and what each must wait for. It knows nothing of GPUs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "replay/pieces.h"

namespace gputap::replay {

using NodeId = uint32_t;

// A mark takes no time.
enum class NodeKind : uint8_t { kMark, kWork, kHost };

struct Node {
  // As measured, on the clock of its track.
  double begin = 0;
  double end = 0;
  // Its Work or HostTime.
  Index piece = kNone;
  Index track = 0;
  NodeKind kind{};
};

enum class EdgeKind : uint8_t {
  // The order of a thread, a hand-over between threads, or what a mark stands for.
  kOrder,
  kLaunch,
  kQueue,
  // Of another queue.
  kEvent,
  // The host waits for work.
  kWait,
  // A launch waits for room in its queue.
  kRoom,
  kOtherRank,
};

// `to` begins no sooner than `lag` after the share `at` of `from` has passed.
struct Edge {
  NodeId from = kNone;
  NodeId to = kNone;
  double lag = 0;
  float at = 1;
  EdgeKind kind{};
};

// What a simulation takes a node to be.
struct NodeState {
  double ns = 0;
  // A bit for each EdgeKind: the edges that do not hold it up, and those that do so without their lag.
  uint8_t ignored = 0;
  uint8_t prompt = 0;
};

constexpr uint8_t bit_of(EdgeKind kind) { return static_cast<uint8_t>(1U << static_cast<uint8_t>(kind)); }

class Network {
 public:
  NodeId add(const Node& node) {
    nodes.push_back(node);
    return static_cast<NodeId>(nodes.size() - 1);
  }
  void link(const Edge& edge) { edges_.push_back(edge); }

  // After the last edge. It drops those that close a cycle, which clocks that disagree can make.
  void finish();

  // When each node begins. One without edges begins as it was measured.
  std::vector<double> simulate(std::span<const NodeState> states) const;
  // The edge that held a node up last in that simulation, or null.
  const Edge* binding(NodeId node, std::span<const NodeState> states, std::span<const double> begins) const;

  std::vector<Node> nodes;

 private:
  std::span<const Edge> edges_to(NodeId node) const {
    return {edges_.begin() + first_edges_[node], edges_.begin() + first_edges_[node + 1]};
  }
  void sort_nodes();

  // By `to`, once finished.
  std::vector<Edge> edges_;
  std::vector<uint32_t> first_edges_;
  // Each after all that it waits for.
  std::vector<NodeId> order_;
};

}  // namespace gputap::replay

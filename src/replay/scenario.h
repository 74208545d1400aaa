// A job as it would run after some changes. Copying one and predicting each take one pass over the graph.
//
//   Scenario scenario(graph, Recording::kTakenOut);
//   const double before = scenario.predict();
//   for (Index work = 0; work < graph.work().size(); ++work) scenario.scale_work(work, 0.5);
//   const double gain = before - scenario.predict();
#pragma once

#include <span>
#include <vector>

#include "replay/graph.h"

namespace gputap::replay {

// What recording added to the hosts, where the trace has an estimate of it.
enum class Recording : uint8_t { kKept, kTakenOut };

class Scenario {
 public:
  // The graph must outlive it.
  Scenario(const Graph& graph, Recording recording);

  const Graph& graph() const { return *graph_; }

  // As it stands, with the changes so far.
  double work_ns(Index work) const { return states_[data().work_nodes[work]].ns; }
  double host_ns(Index host) const { return states_[data().host_nodes[host]].ns; }

  void set_work(Index work, double ns) { states_[data().work_nodes[work]].ns = ns; }
  void scale_work(Index work, double factor) { set_work(work, factor * work_ns(work)); }
  // It holds up its queue for no time, not even for the gap between two kernels. That is also a copy or
  // collective that other work hides. Ranks still meet at it.
  void remove_work(Index work);
  // Its call is not made, and `kept` of the ordinary time between calls that led up to it stays. Silences
  // stay whole. The work stays too, as in a graph, unless it is removed. A graph's piece has no call of its
  // own.
  void remove_launch(Index work, double kept = 0);
  // It follows the work ahead of it in its queue without a gap.
  void close_gap(Index work) { states_[node_of_start(work)].prompt |= bit_of(EdgeKind::kQueue); }
  // It waits for no event of another queue.
  void remove_stream_waits(Index work) { states_[node_of_start(work)].ignored |= bit_of(EdgeKind::kEvent); }
  // Neither the copy's call nor a synchronisation right after it at the same place waits for it.
  void make_asynchronous(Index copy);

  void set_host(Index host, double ns) { states_[data().host_nodes[host]].ns = ns; }
  void scale_host(Index host, double factor) { set_host(host, factor * host_ns(host)); }
  // It does not wait for a device, and a synchronisation takes no time.
  void remove_wait(Index host);

  // Each kind of its work and host time takes what it takes on the median of the ranks that run the same
  // program. False where there is no such rank in the graph.
  bool bring_to_median(uint32_t process);

  // To set against the graph's `measured_ns`, or another prediction.
  double predict() const;

  std::span<const NodeState> states() const { return states_; }

 private:
  const GraphData& data() const { return graph_->data(); }
  NodeId node_of_start(Index work) const;

  const Graph* graph_;
  std::vector<NodeState> states_;
};

}  // namespace gputap::replay

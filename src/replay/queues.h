// The queues of one process's devices, as its calls fill them.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "replay/excerpt.h"
#include "replay/graph.h"

namespace gputap::replay {

using QueueKey = std::pair<trace::DeviceKey, uint32_t>;

inline QueueKey queue_of(const model::Activity& activity) { return {activity.device, activity.queue}; }

// What things take when nothing holds them up. A dependency that did not bind gives no time of its own.
struct UsualTimes {
  static UsualTimes of(const Excerpt& excerpt);

  double call_ns = 0;
  // From a call's return to the start of its work on an idle queue.
  double latency_ns = 0;
  // Between two pieces that were both queued.
  double gap_ns = 0;
};

class Queues {
 public:
  // It adds to the graph's last track, whose first node is `origin`.
  Queues(GraphData& graph, NodeId origin, const UsualTimes& usual, bool records_waits);

  // The pieces of one call, whose node is `launch`. That is kNone where the window lacks it.
  void add(std::span<const LaunchedWork> pieces, NodeId launch);
  void add(const EventRecord& record);
  void add(const StreamWait& wait);

  // When all of those have ended.
  NodeId mark(std::span<const NodeId> nodes);

  // Each adds to `nodes` what must end for that to be done.
  void add_front(const QueueKey& queue, std::vector<NodeId>& nodes) const;
  void add_fronts(Maybe32 agent, std::vector<NodeId>& nodes) const;
  // False where the window does not have what the row names.
  bool add_awaited(const Synchronization& row, std::vector<NodeId>& nodes) const;

  // Of all the work so far, or that of all other queues, the last to end by then. kNone where none has.
  NodeId last_ended(double time, const QueueKey* except = nullptr) const;
  // Where the queue was full as a call began: the work whose end made room last before the call returned.
  NodeId made_room(const QueueKey& queue, double begin, double end) const;
  // The work that must have ended for one more launch to fit, where the runtime has a known limit.
  NodeId must_make_room(const QueueKey& queue) const;

 private:
  struct Queue {
    // When all its work has ended.
    NodeId tail = kNone;
    // The events that its next work waits for.
    std::vector<NodeId> awaited;
    // In order of end: without those that ran beside others.
    std::vector<NodeId> works;
    // The last work of each call.
    std::vector<NodeId> launches;
  };

  // A dependency, whose `lag` is at first the usual one.
  struct Reason {
    Edge edge;
    double time = 0;
  };

  const Node& node(NodeId id) const { return graph_.network.nodes[id]; }
  Queue& open(const QueueKey& key);
  size_t count_ended(const Queue& queue, double time) const;
  void add_piece(const LaunchedWork& piece, NodeId launch, bool is_first);
  void add_reason(NodeId from, double usual_lag, EdgeKind kind);
  // False where it ran beside the work ahead of it.
  bool follow_queue(const Queue& queue, bool keeps_order, Node& work);
  void follow_launch(NodeId launch, double begin);
  void infer_events(const LaunchedWork& piece, double begin);
  void link_reasons(NodeId to);

  GraphData& graph_;
  Index track_;
  NodeId origin_;
  UsualTimes usual_;
  bool records_waits_;
  std::map<QueueKey, Queue> queues_;
  // When the work of all those that were given up for newer ones has ended.
  NodeId retired_ = kNone;
  boost::unordered_flat_map<CallKey, NodeId> events_;
  std::vector<Reason> reasons_;
};

}  // namespace gputap::replay

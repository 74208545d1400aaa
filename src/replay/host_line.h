// The threads of one process, as chains of their calls and of the time between those.
#pragma once

#include <map>
#include <vector>

#include "model/host_reader.h"
#include "replay/excerpt.h"
#include "replay/graph.h"
#include "replay/silence_lines.h"
#include "replay/threads.h"

namespace gputap::replay {

// A collective of the hosts, with the node in which a thread waited for it, or kNone.
struct HostCollective {
  Range range;
  NodeId node = kNone;
};

class HostLine {
 public:
  // It adds to the graph's last track, whose first node is `origin`.
  HostLine(const model::Model& model, const Excerpt& excerpt, GraphData& graph, NodeId origin);

  // When its thread was last seen before it, or was handed over to.
  double silent_since(const OwnCall& call) {
    return node(handed_over_by(threads_[call.thread], track_.time_of(call.time.begin))).end;
  }
  // Adds the time that leads up to a call. `work` is what its first work will be, or kNone.
  void open(const OwnCall& call, Index work);
  // The call's own time, or a part of it. It follows what was added last.
  NodeId add(HostKind kind, double begin, double end);
  // `usual_call_ns` is that of a launch.
  void close(double usual_call_ns);

  // One for each of the excerpt's ranges.
  std::vector<HostCollective> collectives;

 private:
  struct Thread {
    ThreadRole role{};
    NodeId last = kNone;
    // What recording added and no stretch has had room for yet.
    double owed_ns = 0;
  };

  Node& node(NodeId id) { return graph_.network.nodes[id]; }
  NodeId handed_over_by(const Thread& thread, double begin);
  void add_between(trace::Interval time);
  void add_delay(const model::Delay& delay, trace::Interval part);
  void add_part(const HostTime& piece);
  NodeId add_piece(HostTime piece, double begin, double end);
  void take_recording(double usual_call_ns);

  const model::Names& names_;
  GraphData& graph_;
  const Track& track_;
  NodeId origin_;
  model::HostReader reader_;
  SilenceLines silence_lines_;
  trace::Spool<model::AddedTime>::Reader overheads_;
  std::map<uint32_t, Thread> threads_;
  // The latest call of a main thread, and the latest wait of any thread that did block.
  NodeId main_last_;
  NodeId last_wait_ = kNone;
  size_t next_collective_ = 0;

  // Of the open call.
  const OwnCall* call_ = nullptr;
  Thread* thread_ = nullptr;
  Index work_ = kNone;
  Index first_piece_ = 0;
  NodeId last_ = kNone;
  NodeId also_follows_ = kNone;
};

}  // namespace gputap::replay

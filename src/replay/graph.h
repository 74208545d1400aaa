// Some steps of a job, with all that each piece had to wait for. It is built once, and scenario.h then
// predicts from it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "replay/network.h"
#include "replay/pieces.h"
#include "replay/sample.h"

namespace gputap::replay {

// One window, as nodes.
struct Track {
  // Only until its passage is joined.
  double time_of(uint64_t trace_time) const {
    return trace_time >= zero ? static_cast<double>(trace_time - zero)
                              : -static_cast<double>(zero - trace_time);
  }
  uint64_t trace_time(double time) const {
    return zero + static_cast<uint64_t>(
                      static_cast<int64_t>(std::clamp(std::round(time - offset), -0x1p62, 0x1p62)));
  }

  Window window;
  // Its nodes' times count from here.
  uint64_t zero = 0;
  // Where `zero` lies on the clock that it shares with the other tracks of its passage.
  double offset = 0;
  // Its nodes lie in a row, from the mark at `zero`.
  NodeId origin = 0;
  NodeId nodes_end = 0;
  // For each bound, the marks at which all that was launched before it has ended, and has been launched.
  std::vector<NodeId> work_ends;
  std::vector<NodeId> host_ends;
};

// What the builders fill.
struct GraphData {
  Network network;
  std::vector<Track> tracks;
  // Each process's in order of launch, window by window.
  std::vector<Work> works;
  // Each thread's in order.
  std::vector<HostTime> hosts;
  // By piece.
  std::vector<NodeId> work_nodes;
  std::vector<NodeId> host_nodes;
  // Whether the trace records which work each wait was for.
  model::Evidence evidence{};
};

class Graph : private GraphData {
 public:
  // The model must outlive it.
  Graph(const model::Model& model, Sample sample);

  const model::Model& model() const { return *model_; }
  const Sample& sample() const { return sample_; }
  const GraphData& data() const { return *this; }
  // No device had work in its sample.
  bool empty() const { return tracks.empty(); }

  std::span<const Work> work() const { return works; }
  std::span<const HostTime> host() const { return hosts; }

  // The mean of the replayed steps, or without steps from the first work to the last. Of several processes,
  // the mean. Predictions are of the same.
  double measured_ns() const { return measured_ns_; }
  // What makes a sum over the measured pieces one for a step, or for the trace, of one process.
  double weight() const { return weight_; }

 private:
  const model::Model* model_;
  Sample sample_;
  double measured_ns_ = 0;
  double weight_ = 0;
};

}  // namespace gputap::replay

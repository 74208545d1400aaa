// The collectives inside graphs. The library hears nothing of a replay, so each counts here, as its calls
// would have. Any thread. Hold no Writer.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "inject/backends/nccl/requests.h"

namespace gputap::nccl {

// What a back end knows a graph by, before or after it is instantiated.
using GraphId = uint64_t;

struct CapturedKernel {
  // Its place in the graph, where the back end knows it.
  uint32_t place = 0;
  Requests requests;
};

namespace detail {

inline std::atomic<bool> has_graphs{false};

}  // namespace detail

// Where it is false, only `add_captured` has anything to do.
inline bool has_graphs() { return detail::has_graphs.load(std::memory_order_relaxed); }

// Nothing happens without requests.
void add_captured(GraphId graph, CapturedKernel kernel);
// In the order of their capture.
std::vector<CapturedKernel> kernels_of(GraphId graph);
// In place of what `to` had.
void copy_graph(GraphId from, GraphId to);
void forget_graph(GraphId graph);

// Its kernels, numbered for this launch.
std::vector<CapturedKernel> replay(GraphId graph);

}  // namespace gputap::nccl

#include "inject/backends/hsa/hip_collectives.h"

#include <array>
#include <bit>
#include <deque>
#include <iterator>

#include "inject/backends/hsa/hip_queries.h"
#include "inject/backends/nccl/calls.h"
#include "inject/backends/nccl/graphs.h"
#include "inject/core/agent.h"
#include "schema/collectives.h"

namespace gputap::hsa {
namespace {

// It stands for the graph of the open capture, which has no handle yet.
constexpr nccl::GraphId kOpenCapture = 1;

// Those of this thread's open launch of a graph that are still to come.
struct Replay : std::deque<nccl::CapturedKernel> {};

// A pointer that gives a result is followed by a copy of that, which is not filled in.
struct GraphArguments {
  nccl::GraphId at(size_t index) const { return words[index]; }
  nccl::GraphId result_at(size_t index) const {
    const auto* place = std::bit_cast<const nccl::GraphId*>(words[index]);
    return place != nullptr ? *place : 0;
  }

  std::array<uint64_t, 3> words;
};

}  // namespace

GraphAction graph_action_of(std::string_view function) {
  if (function == "hipStreamEndCapture") return GraphAction::kEndsCapture;
  if (function.starts_with("hipGraphInstantiate")) return GraphAction::kInstantiates;
  if (function == "hipGraphExecUpdate") return GraphAction::kUpdates;
  if (function == "hipGraphDestroy" || function == "hipGraphExecDestroy") return GraphAction::kDestroys;
  return function == "hipGraphLaunch" ? GraphAction::kLaunches : GraphAction::kNone;
}

void before_graph_call(GraphAction action, const void* arguments) {
  auto* replay = action == GraphAction::kLaunches ? inject::per_thread<Replay>() : nullptr;
  if (replay == nullptr) return;
  std::vector kernels = nccl::replay(static_cast<const GraphArguments*>(arguments)->at(0));
  replay->assign(std::move_iterator(kernels.begin()), std::move_iterator(kernels.end()));
}

void after_graph_call(GraphAction action, const void* arguments, bool has_succeeded) {
  const auto& given = *static_cast<const GraphArguments*>(arguments);
  if (action == GraphAction::kLaunches) {
    if (auto* replay = inject::per_thread<Replay>()) replay->clear();
  } else if (action == GraphAction::kEndsCapture) {
    if (has_succeeded) nccl::copy_graph(kOpenCapture, given.result_at(1));
    nccl::forget_graph(kOpenCapture);
  } else if (action == GraphAction::kDestroys) {
    nccl::forget_graph(given.at(0));
  } else if (has_succeeded) {
    action == GraphAction::kUpdates ? nccl::copy_graph(given.at(1), given.at(0))
                                    : nccl::copy_graph(given.at(2), given.result_at(0));
  }
}

void after_kernel_launch() {
  const nccl::Stream stream = nccl::stream_of_call();
  if (stream && *stream != nullptr && is_capturing(*stream))
    nccl::add_captured(kOpenCapture, {0, nccl::take_captured(nullptr, {})});
}

void note_collective_kernel(const Dispatch& kernel, const char* name) {
  const nccl::Kernel launched{Backend::kHsa, kernel.correlation, kernel.graph_node};
  if (kernel.graph_node == 0) return nccl::awaits_kernel() ? nccl::note_kernel(launched, name, {}) : void();
  auto* replay = nccl::has_graphs() ? inject::per_thread<Replay>() : nullptr;
  if (replay == nullptr || replay->empty() || name == nullptr || !is_communication_kernel(name)) return;
  nccl::write(replay->front().requests, launched, inject::now());
  replay->pop_front();
}

}  // namespace gputap::hsa

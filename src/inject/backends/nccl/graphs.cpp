#include "inject/backends/nccl/graphs.h"

#include <map>
#include <mutex>

#include "inject/core/host.h"

namespace gputap::nccl {
namespace {

struct Graphs {
  std::mutex mutex;
  std::map<GraphId, std::vector<CapturedKernel>> kernels;
};

}  // namespace

std::vector<CapturedKernel> kernels_of(GraphId graph) {
  auto& [mutex, kernels] = inject::per_process<Graphs>();
  const std::lock_guard lock(mutex);
  const auto found = kernels.find(graph);
  return found != kernels.end() ? found->second : std::vector<CapturedKernel>();
}

void add_captured(GraphId graph, CapturedKernel kernel) {
  if (kernel.requests.empty()) return;
  auto& [mutex, kernels] = inject::per_process<Graphs>();
  const std::lock_guard lock(mutex);
  kernels[graph].push_back(std::move(kernel));
  detail::has_graphs = true;
}

void copy_graph(GraphId from, GraphId to) {
  forget_graph(to);
  for (CapturedKernel& kernel : kernels_of(from)) add_captured(to, std::move(kernel));
}

void forget_graph(GraphId graph) {
  auto& [mutex, kernels] = inject::per_process<Graphs>();
  const std::lock_guard lock(mutex);
  kernels.erase(graph);
}

std::vector<CapturedKernel> replay(GraphId graph) {
  std::vector<CapturedKernel> kernels = kernels_of(graph);
  for (CapturedKernel& kernel : kernels) number(kernel.requests);
  return kernels;
}

}  // namespace gputap::nccl

#include "inject/backends/nccl/graphs.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "inject/core/host.h"

namespace gputap::nccl {
namespace {

struct Graphs {
  std::mutex mutex;
  std::map<GraphId, std::vector<CapturedKernel>> kernels;
};

std::vector<CapturedKernel> kernels_of(GraphId graph) {
  auto& [mutex, kernels] = inject::per_process<Graphs>();
  const std::lock_guard lock(mutex);
  const auto found = kernels.find(graph);
  return found != kernels.end() ? found->second : std::vector<CapturedKernel>();
}

}  // namespace

void add_captured(GraphId graph, CapturedKernel kernel) {
  if (kernel.requests.empty()) return;
  auto& [mutex, kernels] = inject::per_process<Graphs>();
  const std::lock_guard lock(mutex);
  std::vector<CapturedKernel>& own = kernels[graph];
  // Nodes may be copied in any order.
  own.insert(std::ranges::upper_bound(own, kernel.place, {}, &CapturedKernel::place), std::move(kernel));
  detail::has_graphs = true;
}

void copy_kernel(GraphId from, uint32_t place, GraphId to, uint32_t new_place) {
  auto& [mutex, kernels] = inject::per_process<Graphs>();
  std::unique_lock lock(mutex);
  const auto graph = kernels.find(from);
  if (graph == kernels.end()) return;
  const auto kernel = std::ranges::lower_bound(graph->second, place, {}, &CapturedKernel::place);
  if (kernel == graph->second.end() || kernel->place != place) return;
  CapturedKernel copy{new_place, kernel->requests};
  lock.unlock();
  add_captured(to, std::move(copy));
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

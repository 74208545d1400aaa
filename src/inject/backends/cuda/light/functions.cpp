#include "inject/backends/cuda/light/functions.h"

#include <array>
#include <atomic>
#include <bit>
#include <map>
#include <mutex>
#include <set>
#include <string>

#include "base/mix.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/launch_shape.h"
#include "inject/backends/cuda/sole_launch.h"
#include "schema/collectives.h"

namespace gputap::cuda::light {
namespace {

using FunctionKey = std::pair<CUfunction, CUcontext>;

struct Functions {
  std::mutex mutex;
  std::set<std::string> names;
  std::map<FunctionKey, KernelFacts> kernels;
  std::map<const void*, const char*> graphs;
  uint64_t graph_count = 0;
};

// A thread's own copies of the loaded ones, which spare it the lock.
struct RecentKernel {
  FunctionKey key;
  uint64_t generation = 0;
  KernelFacts facts;
};
using RecentKernels = std::array<RecentKernel, 1024>;

// The driver has these two from CUDA 12.3 on.
std::string ask_name(CUfunction function) {
  const OwnCalls own;
  const char* name = nullptr;
  const bool is_named =
      call_driver("cuKernelGetName", &name, function) || call_driver("cuFuncGetName", &name, function);
  return is_named && name != nullptr
             ? name
             : "unnamed kernel " + std::to_string(mix(0, std::bit_cast<uintptr_t>(function)) % 100000);
}

KernelFacts shared_facts_of(const FunctionKey& key) {
  auto& functions = inject::per_process<Functions>();
  std::unique_lock lock(functions.mutex);
  if (const auto known = functions.kernels.find(key); known != functions.kernels.end()) return known->second;
  lock.unlock();
  const std::string name = ask_name(key.first);
  lock.lock();
  const KernelFacts facts{.name = functions.names.insert(name).first->c_str(),
                          .communicates = may_wait_for_other_ranks(name)};
  return functions.kernels.try_emplace(key, facts).first->second;
}

}  // namespace

KernelFacts facts_of(CUfunction function, const Context& context) {
  const FunctionKey key{function, context.handle()};
  auto* const all = inject::per_thread<RecentKernels>();
  if (all == nullptr) return shared_facts_of(key);
  RecentKernel& recent = (*all)[mix(0, std::bit_cast<uintptr_t>(function)) % all->size()];
  const uint64_t generation = kernel_generation();
  if (recent.key != key || recent.generation != generation || !recent.facts.is_loaded) [[unlikely]] {
    recent = {key, generation, shared_facts_of(key)};
  }
  return recent.facts;
}

KernelFacts note_loaded(CUfunction function, const Context& context) {
  const OwnCalls own;
  KernelFacts facts = shared_facts_of({function, context.handle()});
  const uint32_t device = context.device().value_or(0);
  facts.static_shared_bytes = attribute_of(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, device);
  facts.local_bytes = attribute_of(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, device);
  facts.registers = attribute_of(function, CU_FUNC_ATTRIBUTE_NUM_REGS, device);
  facts.is_loaded = true;
  auto& functions = inject::per_process<Functions>();
  const std::lock_guard lock(functions.mutex);
  return functions.kernels[{function, context.handle()}] = facts;
}

void forget_kernels() {
  auto& functions = inject::per_process<Functions>();
  const std::lock_guard lock(functions.mutex);
  functions.kernels.clear();
  detail::kernel_generation.fetch_add(1, std::memory_order_release);
}

const char* name_of_graph(CUgraphExec graph) {
  // A program that makes a graph for each request would otherwise keep a name for each.
  constexpr uint64_t kMostNumbered = 100'000;
  auto& functions = inject::per_process<Functions>();
  const std::lock_guard lock(functions.mutex);
  const char*& name = functions.graphs[graph];
  if (name != nullptr) return name;
  if (++functions.graph_count > kMostNumbered) return name = "CUDA graph, one of the later ones";
  return name = functions.names.insert("CUDA graph " + std::to_string(functions.graph_count)).first->c_str();
}

void forget_graph(const void* graph) {
  auto& functions = inject::per_process<Functions>();
  const std::lock_guard lock(functions.mutex);
  functions.graphs.erase(graph);
}

}  // namespace gputap::cuda::light

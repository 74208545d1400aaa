#include "inject/backends/cuda/graphs.h"

#include <algorithm>
#include <atomic>
#include <string_view>
#include <vector>

#include "base/words.h"
#include "inject/backends/cuda/correlation.h"
#include "inject/backends/cuda/cupti_library.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/sole_launch.h"
#include "inject/backends/cuda/tracing.h"
#include "inject/backends/nccl/calls.h"
#include "inject/backends/nccl/graphs.h"
#include "inject/core/agent.h"
#include "inject/core/libraries.h"

namespace gputap::cuda {
namespace {

std::atomic<bool> has_empty_graph{false};
std::atomic<bool> has_child_graph{false};
std::atomic<uint64_t> latest_graph_launch{0};

// The id of the graph into which a kernel was last captured, and whether this thread is instantiating that
// one.
std::atomic<uint64_t> graph_with_kernel{0};
GPUTAP_THREAD_LOCAL bool instantiates_kernel = false;

uint64_t instantiation_flags(const CUpti_CallbackData& call) {
  const std::string_view name = call.functionName;
  if (name.starts_with("cuGraphInstantiateWithFlags"))
    return static_cast<const cuGraphInstantiateWithFlags_params*>(call.functionParams)->flags;
  if (!name.starts_with("cuGraphInstantiateWithParams")) return 0;
  const auto* given =
      static_cast<const cuGraphInstantiateWithParams_params*>(call.functionParams)->instantiateParams;
  return given != nullptr ? given->flags : 0;
}

template <class Graph>
uint64_t every_node_of(const char* id_function, Graph graph) {
  CUptiResult (*get_id)(Graph, uint32_t*) = nullptr;
  uint32_t id = 0;
  if (!inject::find_function(cupti.library, id_function, get_id) || get_id(graph, &id) != CUPTI_SUCCESS)
    return 0;
  return uint64_t{id} << 32 | wire::GraphNode::kEveryPlace;
}

// Its number, or 0.
nccl::GraphId id_of(CUgraph graph) { return every_node_of("cuptiGetGraphId", graph) >> 32; }
nccl::GraphId id_of(CUgraphExec graph) { return every_node_of("cuptiGetGraphExecId", graph) >> 32; }

uint32_t place_of(uint64_t node) { return static_cast<uint32_t>(node); }

// With their ids, in the order of those.
std::vector<std::pair<uint64_t, CUgraphNode>> nodes_of(CUgraph graph) {
  static DriverFunction<CUgraph, CUgraphNode*, size_t*> get_nodes("cuGraphGetNodes");
  size_t count = 0;
  if (!get_nodes(graph, nullptr, &count) || count == 0) return {};
  std::vector<CUgraphNode> handles(count);
  if (!get_nodes(graph, handles.data(), &count)) return {};
  std::vector<std::pair<uint64_t, CUgraphNode>> nodes;
  for (CUgraphNode handle : handles) cupti.cuptiGetGraphNodeId(handle, &nodes.emplace_back(0, handle).first);
  std::ranges::sort(nodes);
  return nodes;
}

bool has_type(CUgraphNode node, CUgraphNodeType wanted) {
  static DriverFunction<CUgraphNode, CUgraphNodeType*> get_type("cuGraphNodeGetType");
  CUgraphNodeType type{};
  return get_type(node, &type) && type == wanted;
}

// Null where it holds none.
CUgraph child_graph_of(CUgraphNode node) {
  static DriverFunction<CUgraphNode, CUgraph*> get_graph("cuGraphChildGraphNodeGetGraph");
  CUgraph child = nullptr;
  return has_type(node, CU_GRAPH_NODE_TYPE_GRAPH) && get_graph(node, &child) ? child : nullptr;
}

// NCCL makes other nodes ahead of its kernel's, and CUPTI 13.0 calls each a kernel while it is created.
void give_collectives(CUgraphExec executable, CUgraph graph) {
  if (!nccl::has_graphs()) return;
  const OwnCalls own;
  std::vector<nccl::CapturedKernel> kernels = nccl::kernels_of(id_of(graph));
  nccl::forget_graph(id_of(executable));
  if (kernels.empty()) return;
  auto next = kernels.begin();
  for (const auto& [id, node] : nodes_of(graph)) {
    for (; next != kernels.end() && next->place <= place_of(id) && has_type(node, CU_GRAPH_NODE_TYPE_KERNEL);
         ++next)
      nccl::add_captured(id_of(executable), {place_of(id), std::move(next->requests)});
  }
}

// CUPTI 13.0 numbers the nodes of child graphs after the executable's own, child by child, and does not
// report them. XLA has one for each call of cuBLAS. Each takes after the node that holds its graph.
void note_child_graphs(CUgraphExec executable, CUgraph graph) {
  const OwnCalls own;
  const uint64_t every = every_node_of("cuptiGetGraphExecId", executable);
  if (every == 0) return;
  const auto nodes = nodes_of(graph);
  uint64_t next = every - wire::GraphNode::kEveryPlace + nodes.size();
  for (const auto& [id, node] : nodes) {
    CUgraph child = child_graph_of(node);
    if (child == nullptr) continue;
    for (const auto& inner : nodes_of(child)) {
      // The order of deeper ones is not known.
      if (child_graph_of(inner.second) != nullptr) return;
      if (inject::Writer out; out) out.write_detail(wire::GraphNode{.node = next++, .original = id});
    }
  }
}

}  // namespace

// Instantiating a graph copies each node: CUPTI reports the copy as created, and then as cloned.
void note_graph_node(CUpti_CallbackId id, const CUpti_GraphData& graph, GraphCall call) {
  wire::GraphNode node{.frame = call.origin.frame, .start = call.start, .signature = call.origin.signature};
  if (cupti.cuptiGetGraphNodeId(graph.node, &node.node) != CUPTI_SUCCESS) return;
  if (graph.nodeType == CU_GRAPH_NODE_TYPE_GRAPH) has_child_graph = true;
  if (call.is_launch) graph_with_kernel = node.node >> 32;
  if (id == kNodeParametersSet) node.correlation = latest_graph_launch.load(std::memory_order_relaxed) + 1;
  if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
    cupti.cuptiGetGraphNodeId(graph.originalNode, &node.original);
    instantiates_kernel = instantiates_kernel || node.original >> 32 == graph_with_kernel;
  }
  if (inject::Writer out; out) out.write_detail(node);
  if (id != CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED || !nccl::awaits_kernel()) return;
  inject::guarded([&] {
    nccl::add_captured(node.node >> 32, {place_of(node.node), nccl::take_captured(call.symbol, call.stream)});
  });
}

void before_instantiating(const CUpti_CallbackData& call) {
  instantiates_kernel = false;
  if ((instantiation_flags(call) & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0) trace_device_graphs();
}

void after_instantiating(const CUpti_CallbackData& call) {
  if (!instantiates_kernel) allow_empty_graphs();
  if (!has_child_graph && !nccl::has_graphs()) return;
  // Every form of the call begins with these two.
  const auto& given = *static_cast<const cuGraphInstantiateWithFlags_params*>(call.functionParams);
  if (has_child_graph) note_child_graphs(*given.phGraphExec, given.hGraph);
  give_collectives(*given.phGraphExec, given.hGraph);
}

void allow_empty_graphs() { has_empty_graph = true; }

// CUPTI 13.0 reports no node of an update. The driver pairs the nodes of the two graphs in their order.
void after_graph_update(const CUpti_CallbackData& call) {
  const auto& given = *static_cast<const cuGraphExecUpdate_v2_params*>(call.functionParams);
  const wire::GraphNode nodes{.node = every_node_of("cuptiGetGraphExecId", given.hGraphExec),
                              .original = every_node_of("cuptiGetGraphId", given.hGraph),
                              .correlation = latest_graph_launch.load(std::memory_order_relaxed) + 1};
  if (nodes.node == 0 || nodes.original == 0) return;
  if (inject::Writer out; out) out.write_detail(nodes);
  give_collectives(given.hGraphExec, given.hGraph);
}

void before_destroying_graph(const CUpti_CallbackData& call) {
  if (!nccl::has_graphs()) return;
  nccl::forget_graph(
      contains(call.functionName, "Exec")
          ? id_of(static_cast<const cuGraphExecDestroy_params*>(call.functionParams)->hGraphExec)
          : id_of(static_cast<const cuGraphDestroy_params*>(call.functionParams)->hGraph));
}

void replay_collectives(const CUpti_CallbackData& call, bool is_recorded) {
  if (!nccl::has_graphs()) return;
  const nccl::GraphId graph = id_of(static_cast<const cuGraphLaunch_params*>(call.functionParams)->hGraph);
  for (const nccl::CapturedKernel& kernel : nccl::replay(graph)) {
    if (is_recorded)
      nccl::write(kernel.requests,
                  {Backend::kCuda, correlations.widen(call.correlationId), graph << 32 | kernel.place},
                  inject::now());
  }
}

void note_graph_launch(uint64_t correlation) {
  latest_graph_launch.store(correlation, std::memory_order_relaxed);
}

bool may_graphs_be_empty() { return has_empty_graph; }

}  // namespace gputap::cuda

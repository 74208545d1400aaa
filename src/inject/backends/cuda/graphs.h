// What the recorder must know of CUDA's graphs: where each node came from, and which graphs CUPTI cannot see
// into.
#pragma once

#include <cupti.h>

#include <cstdint>

#include "inject/backends/nccl/requests.h"
#include "inject/frameworks/origin.h"
#include "schema/records.h"

namespace gputap::cuda {

// The callback for new parameters of an executable graph's node. CUPTI makes it from 13.0 on.
inline constexpr CUpti_CallbackId kNodeParametersSet = 23;

inline bool is_about_graph_node(CUpti_CallbackId id) {
  return id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED || id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED ||
         id == kNodeParametersSet;
}

// The program's call that is under way on this thread.
struct GraphCall {
  inject::WorkOrigin origin;
  Start start{};
  bool is_launch = false;
  // Of a launch.
  const char* symbol = nullptr;
  nccl::Stream stream;
};

void note_graph_node(CUpti_CallbackId id, const CUpti_GraphData& graph, GraphCall call);
void note_graph_launch(uint64_t correlation);
void before_instantiating(const CUpti_CallbackData& call);
void after_instantiating(const CUpti_CallbackData& call);
void after_graph_update(const CUpti_CallbackData& call);
void before_destroying_graph(const CUpti_CallbackData& call);
// After a graph's launch, in a pause too.
void replay_collectives(const CUpti_CallbackData& call, bool is_recorded);

// Whether some graph of this process can be launched and leave no record under that launch's correlation.
bool may_graphs_be_empty();
// Nodes can be switched off, and the body of a conditional one need not run and has no correlation.
void allow_empty_graphs();

}  // namespace gputap::cuda

// Which of HIP's kernels are RCCL's collectives, also in graphs. HIP numbers no node, so those of a replay
// are taken in the order of their capture.
#pragma once

#include <cstdint>
#include <string_view>

#include "schema/records.h"

namespace gputap::hsa {

enum class GraphAction : uint8_t { kNone, kEndsCapture, kInstantiates, kUpdates, kDestroys, kLaunches };

GraphAction graph_action_of(std::string_view function);

// `arguments` are those in HIP's data for the call. In a pause too.
void before_graph_call(GraphAction action, const void* arguments);
void after_graph_call(GraphAction action, const void* arguments, bool has_succeeded);
// A launch call has returned, and may have been captured.
void after_kernel_launch();

// On the thread that launches it. `name` may be null.
void note_collective_kernel(const Dispatch& kernel, const char* name);

}  // namespace gputap::hsa

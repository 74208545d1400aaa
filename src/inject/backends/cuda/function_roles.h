// What each CUDA function is to gputap. They go by name, as the loaded CUPTI gives it, so that one build
// serves every version.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/words.h"
#include "schema/call_roles.h"

namespace gputap::cuda {

// All but kOther are recorded by default, and kPolls only in a loop.
enum class Role : uint8_t { kOther, kPolls, kTraced, kLoadsCode, kLaunchesKernel, kLaunchesGraph };

inline Role role_of(std::string_view name) {
  if (launches_kernel(name)) return Role::kLaunchesKernel;
  if (launches_graph(name)) return Role::kLaunchesGraph;
  const CallRole role = role_of_call(name);
  if (role == CallRole::kPolls) return Role::kPolls;
  // Only a module's code is loaded lazily, within another call.
  if (role == CallRole::kLoadsCode && !contains(name, "Graph")) return Role::kLoadsCode;
  return role == CallRole::kOther && without_variant(name) != "cuStreamBatchMemOp" ? Role::kOther
                                                                                   : Role::kTraced;
}

// Calls of the driver that change what later records mean, and so are followed in a pause too.
enum class Effect : uint8_t {
  kNone,
  kResumes,
  kPauses,
  kInstantiatesGraph,
  kUpdatesGraph,
  kReplaysGraph,
  kDestroysGraph,
  kMakesNodesOptional,
  kManagesMemory,
  kCreatesGreenContext,
};

inline Effect effect_of(std::string_view name) {
  name = without_variant(name);
  if (name == "cuProfilerStart") return Effect::kResumes;
  if (name == "cuProfilerStop") return Effect::kPauses;
  if (name.starts_with("cuGraphInstantiate")) return Effect::kInstantiatesGraph;
  if (name == "cuGraphExecUpdate") return Effect::kUpdatesGraph;
  if (name == "cuGraphLaunch") return Effect::kReplaysGraph;
  if (name == "cuGraphDestroy" || name == "cuGraphExecDestroy") return Effect::kDestroysGraph;
  if (name == "cuGraphConditionalHandleCreate" || name == "cuGraphNodeSetEnabled")
    return Effect::kMakesNodesOptional;
  if (name == "cuMemAllocManaged" || name == "cuMemAdvise" || name.starts_with("cuMemPrefetch"))
    return Effect::kManagesMemory;
  return name == "cuGreenCtxCreate" ? Effect::kCreatesGreenContext : Effect::kNone;
}

// Calls of the driver that counters must make way for.
enum class TurningPoint : uint8_t { kNone, kBeginsCapture, kEndsCapture, kEndsContext };

inline TurningPoint turning_point_of(std::string_view name) {
  if (name.starts_with("cuStreamBeginCapture")) return TurningPoint::kBeginsCapture;
  if (name.starts_with("cuStreamEndCapture")) return TurningPoint::kEndsCapture;
  const bool ends = name.starts_with("cuCtxDestroy") || name.starts_with("cuDevicePrimaryCtxReset") ||
                    name.starts_with("cuDevicePrimaryCtxRelease");
  return ends ? TurningPoint::kEndsContext : TurningPoint::kNone;
}

inline bool returns_status(std::string_view name) {
  return !name.starts_with("cudaGetError") && !name.starts_with("cudaCreateChannelDesc") &&
         !name.starts_with("__cudaRegister") && !name.starts_with("__cudaUnregister");
}

inline bool is_launch(Role role) { return role == Role::kLaunchesKernel || role == Role::kLaunchesGraph; }

}  // namespace gputap::cuda

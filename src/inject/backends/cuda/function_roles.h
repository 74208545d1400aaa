// What each CUDA function is to gputap. They go by name, as the loaded CUPTI gives it, so that one build
// serves every version.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace gputap::cuda {

// All but kOther are recorded by default, and kPolls only in a loop.
enum class Role : uint8_t { kOther, kPolls, kTraced, kLoadsCode, kLaunchesKernel, kLaunchesGraph };

inline Role role_of(std::string_view name) {
  for (const std::string_view prefix : {"__cuda", "cuda", "cu"}) {
    if (name.starts_with(prefix)) {
      name.remove_prefix(prefix.size());
      break;
    }
  }
  name = name.substr(0, name.find('_'));
  const auto starts = [&](std::initializer_list<std::string_view> prefixes) {
    return std::any_of(prefixes.begin(), prefixes.end(),
                       [&](auto prefix) { return name.starts_with(prefix); });
  };
  if (starts({"LaunchKernel"}) || name == "LaunchCooperativeKernel") return Role::kLaunchesKernel;
  if (name == "GraphLaunch") return Role::kLaunchesGraph;
  if (name == "EventQuery" || name == "StreamQuery") return Role::kPolls;
  if (starts({"ModuleLoad", "LibraryLoad", "FuncLoad", "LinkComplete"})) return Role::kLoadsCode;
  const bool gives_work = starts(
      {"Launch", "Memcpy", "Memset", "MemPrefetch", "GraphInstantiate", "GraphUpload", "MemBatchDecompress"});
  const bool waits = name.ends_with("Synchronize") || starts({"StreamWait", "DeviceReset"});
  const bool allocates =
      starts({"Malloc", "Free", "HostAlloc", "HostRegister", "HostUnregister", "MemAlloc", "MemFree",
              "MemHostAlloc", "MemHostRegister", "MemHostUnregister", "MemCreate", "MemRelease", "MemMap",
              "MemUnmap", "ArrayCreate", "Array3DCreate", "ArrayDestroy"});
  return gives_work || waits || allocates ? Role::kTraced : Role::kOther;
}

// Calls of the driver that change what later records mean, and so are followed in a pause too.
enum class Effect : uint8_t {
  kNone,
  kResumes,
  kPauses,
  kInstantiatesGraph,
  kUpdatesGraph,
  kMakesNodesOptional,
  kManagesMemory,
  kCreatesGreenContext,
};

inline Effect effect_of(std::string_view name) {
  name = name.substr(0, name.find('_'));
  if (name == "cuProfilerStart") return Effect::kResumes;
  if (name == "cuProfilerStop") return Effect::kPauses;
  if (name.starts_with("cuGraphInstantiate")) return Effect::kInstantiatesGraph;
  if (name == "cuGraphExecUpdate") return Effect::kUpdatesGraph;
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

// The numbers and names that roctracer gives to work and to functions, and rocprofiler's version 2 after it.
// Their headers cannot be included together, so this uses neither.
#pragma once

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>

#include "schema/agent_api.h"

namespace gputap::compat {

inline constexpr uint32_t kMaxFunctions = 1024;
// By the operation's number in the HSA_OPS domain.
inline constexpr std::array kHsaOperations{"DISPATCH", "COPY", "BARRIER"};

// Those of OpenCL that do the same.
enum Command : uint32_t {
  kKernel = 0x11f0,
  kDeviceToHost = 0x11f3,
  kHostToDevice = 0x11f4,
  kDeviceToDevice = 0x11f5,
  kMarker = 0x11fe,
  kFill = 0x1207,
};

// Clients match on these spellings.
inline constexpr std::array<std::pair<uint32_t, const char*>, 11> kCommandNames{{
    {0, "InternalMarker"},
    {kKernel, "KernelExecution"},
    {0x11f1, "Task"},
    {kDeviceToHost, "CopyDeviceToHost"},
    {kHostToDevice, "CopyHostToDevice"},
    {kDeviceToDevice, "CopyDeviceToDevice"},
    {kMarker, "Marker"},
    {0x1201, "CopyDeviceToHost2D"},
    {0x1202, "CopyHostToDevice2D"},
    {0x1203, "CopyDeviceToDevice2D"},
    {kFill, "FillBuffer"},
}};

// Null for a number that has none.
inline const char* command_name(uint32_t number) {
  for (const auto& [command, name] : kCommandNames) {
    if (command == number) return name;
  }
  return nullptr;
}

// These two take a dispatch, copy, fill or barrier.
inline Command command_of(const gputap_record_t& work) {
  if (work.kind == GPUTAP_KIND_DISPATCH) return kKernel;
  if (work.kind == GPUTAP_KIND_BARRIER) return kMarker;
  if (work.kind == GPUTAP_KIND_FILL) return kFill;
  switch (reinterpret_cast<const gputap_transfer_t&>(work).direction) {
    case GPUTAP_DIRECTION_HOST_TO_DEVICE:
      return kHostToDevice;
    case GPUTAP_DIRECTION_DEVICE_TO_HOST:
    // There is no command for this, and HIP goes by the destination.
    case GPUTAP_DIRECTION_HOST_TO_HOST:
      return kDeviceToHost;
    default:
      return kDeviceToDevice;
  }
}

inline uint32_t queue_of(const gputap_record_t& work) {
  if (work.kind == GPUTAP_KIND_DISPATCH) return reinterpret_cast<const gputap_dispatch_t&>(work).queue;
  if (work.kind == GPUTAP_KIND_BARRIER) return reinterpret_cast<const gputap_barrier_t&>(work).queue;
  return reinterpret_cast<const gputap_transfer_t&>(work).queue;
}

// The number that `name_of`, which may give null, has that name for.
std::optional<uint32_t> number_named(const char* name, uint32_t count, const auto& name_of) {
  for (uint32_t number = 0; number < count; ++number) {
    const char* candidate = name_of(number);
    if (candidate != nullptr && std::strcmp(candidate, name) == 0) return number;
  }
  return std::nullopt;
}

// gputap's libroctx64 or AMD's. Where the program has neither, there is nothing to hear.
inline void listen_to_markers(int (*callback)(uint32_t domain, uint32_t operation, void* data)) {
  void* library = dlopen("libroctx64.so.4", RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  void* symbol = library != nullptr ? dlsym(library, "roctxRegisterTracerCallback") : nullptr;
  if (symbol != nullptr) reinterpret_cast<void (*)(decltype(callback))>(symbol)(callback);
  dlerror();
}

}  // namespace gputap::compat

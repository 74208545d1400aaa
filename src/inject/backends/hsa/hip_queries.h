// What gputap asks HIP, from within the application's calls. Before HIP 7, each overwrites the last error.
#pragma once

#include <cstdint>

#include "inject/backends/hsa/devices.h"
#include "inject/core/host.h"

namespace gputap::hsa {

inline constexpr int kHipNotReady = 600;
// hipStreamPerThread. Below it are the two names of the default stream.
inline constexpr uintptr_t kStreamPerThread = 2;

// gputap's own HIP calls are not traced.
inline GPUTAP_THREAD_LOCAL bool is_own_call = false;

template <class Function, class... Arguments>
auto call_hip(Function function, Arguments... arguments) {
  is_own_call = true;
  const auto result = function(arguments...);
  is_own_call = false;
  return result;
}

// Before HIP is hooked. False where the library lacks one.
bool find_hip_queries(void* library, int major);

// Of the call that is ending. Neither hook interface gives it, but HIP has just stored it for the thread.
int last_hip_result();
Device current_hip_device();
bool is_capturing(void* stream);
// `owner` is the runtime's word on that address.
HostMemory host_memory_at(const void* address, const Device& owner);

}  // namespace gputap::hsa

#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>

#include "compat/rocprofiler_v1/library.h"

namespace gputap::rocprofiler_v1 {

// A number that is never used twice, so that a stale handle is refused.
inline void* new_handle() {
  static std::atomic<uintptr_t> last{0};
  return reinterpret_cast<void*>(++last);  // NOLINT(performance-no-int-to-ptr): never dereferenced
}

// Those that the client has not closed. Needs the library's lock.
template <class Object>
std::map<const void*, std::shared_ptr<Object>>& open_objects() {
  return lasting<std::map<const void*, std::shared_ptr<Object>>>();
}

// Let go of the result without the lock, since the last owner may wait for the GPU.
template <class Object>
std::shared_ptr<Object> object_of(const void* handle) {
  const auto lock = lock_library();
  const auto found = open_objects<Object>().find(handle);
  require(found != open_objects<Object>().end(), "the handle was never opened, or has been closed");
  return found->second;
}

}  // namespace gputap::rocprofiler_v1

#include "inject/backends/hsa/hip_queries.h"

#include "inject/core/libraries.h"

namespace gputap::hsa {
namespace {

// hipPointerAttribute_t.
struct PointerAttributes {
  uint32_t type;
  int device;
  void* device_address;
  void* host_address;
  int is_managed;
  uint32_t flags;
};

struct HipQueries {
  int (*peek_error)();
  // From HIP 7 on, where the last error stays until it is fetched. Before, every call overwrites it.
  int (*take_last_result)();
  int (*get_device)(int*);
  int (*is_capturing)(void*, int*);
  int (*get_pointer_attributes)(PointerAttributes*, const void*);
  bool is_hip5;
} queries;

}  // namespace

bool find_hip_queries(void* library, int major) {
  const auto find = [&](const char* name, auto& function) {
    return inject::find_function(library, name, function);
  };
  queries.is_hip5 = major == 5;
  if (major >= 7) find("hipExtGetLastError", queries.take_last_result);
  return find("hipPeekAtLastError", queries.peek_error) && find("hipGetDevice", queries.get_device) &&
         find("hipStreamIsCapturing", queries.is_capturing) &&
         find("hipPointerGetAttributes", queries.get_pointer_attributes);
}

int last_hip_result() {
  if (queries.take_last_result == nullptr) return call_hip(queries.peek_error);
  const int result = call_hip(queries.take_last_result);
  // That has cleared it, and this puts an error back.
  if (result != 0 && result != kHipNotReady) call_hip(queries.peek_error);
  return result;
}

Device current_hip_device() {
  int index = 0;
  call_hip(queries.get_device, &index);
  return devices().by_index(static_cast<uint32_t>(index)).value_or(Device{});
}

bool is_capturing(void* stream) {
  int status = 0;
  call_hip(queries.is_capturing, stream, &status);
  return status != 0;
}

HostMemory host_memory_at(const void* address, const Device& owner) {
  // Memory that is only locked has no owner. HIP locks pageable memory for a copy, and may leave it so.
  if (owner.handle.handle != 0) return HostMemory::kPinned;
  if (address == nullptr) return HostMemory::kUnknown;
  PointerAttributes attributes{};
  if (call_hip(queries.get_pointer_attributes, &attributes, address) != 0) {
    if (!queries.is_hip5) return HostMemory::kUnknown;
    // HIP 5 refuses memory that it does not know. A captured copy would leave that as the last error.
    current_hip_device();
    return HostMemory::kPageable;
  }
  if (attributes.is_managed != 0) return HostMemory::kUnknown;
  // HIP 6 renumbered the types.
  if (attributes.type == (queries.is_hip5 ? 0 : 1)) return HostMemory::kPinned;
  return attributes.type == 0 ? HostMemory::kPageable : HostMemory::kUnknown;
}

}  // namespace gputap::hsa

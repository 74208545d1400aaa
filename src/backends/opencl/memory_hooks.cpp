// Allocations. OpenCL gives memory to a context, not a device, and shows a handle, not an address.

#include "agent/agent.h"
#include "agent/window.h"
#include "backends/opencl/runtime.h"

namespace gputap::opencl {
namespace {

void record(MemoryAction action, MemoryKind kind, const void* address, Maybe64 bytes, uint64_t correlation) {
  if (agent::is_paused()) return;
  if (agent::Writer out; out) {
    out.write(Allocation{.time = agent::now(),
                         .correlation = correlation,
                         .address = reinterpret_cast<uintptr_t>(address),
                         .bytes = bytes,
                         .backend = Backend::kOpenCl,
                         .kind = kind,
                         .action = action});
  }
}

// Runs when the memory is really freed, which may be long after its release, on any thread.
template <MemoryKind kKind>
void on_freed(cl_mem object, void* /*user*/) {
  record(MemoryAction::kFree, kKind, object, {}, 0);
}

template <auto kEntry, class... Parameters>
cl_mem create(Parameters... arguments) {
  const uint64_t correlation = claim_correlation();
  cl_mem object = (target.*kEntry)(arguments...);
  if (object == nullptr) return object;
  // An image made from a buffer takes no memory of its own.
  if (query<cl_mem>(target.clGetMemObjectInfo, object, CL_MEM_ASSOCIATED_MEMOBJECT).value_or(nullptr) !=
      nullptr) {
    return object;
  }
  const auto size = query<size_t>(target.clGetMemObjectInfo, object, CL_MEM_SIZE);
  const auto flags = query<cl_mem_flags>(target.clGetMemObjectInfo, object, CL_MEM_FLAGS).value_or(0);
  const bool on_host = (flags & CL_MEM_ALLOC_HOST_PTR) != 0;
  record(MemoryAction::kAllocate, on_host ? MemoryKind::kPinnedHost : MemoryKind::kDevice, object,
         size ? Maybe64(*size) : Maybe64(), correlation);
  if (target.clSetMemObjectDestructorCallback != nullptr) {
    target.clSetMemObjectDestructorCallback(
        object, on_host ? on_freed<MemoryKind::kPinnedHost> : on_freed<MemoryKind::kDevice>, nullptr);
  }
  return object;
}

template <auto... kEntries>
void hook_creators(cl_icd_dispatch& table) {
  ((table.*kEntries = create<kEntries>), ...);
}

void* allocate_shared(cl_context context, cl_svm_mem_flags flags, size_t size, unsigned alignment) {
  const uint64_t correlation = claim_correlation();
  void* address = target.clSVMAlloc(context, flags, size, alignment);
  if (address != nullptr) record(MemoryAction::kAllocate, MemoryKind::kManaged, address, size, correlation);
  return address;
}

void free_shared(cl_context context, void* address) {
  if (address != nullptr) record(MemoryAction::kFree, MemoryKind::kManaged, address, {}, claim_correlation());
  target.clSVMFree(context, address);
}

}  // namespace

void hook_memory(cl_icd_dispatch& table) {
  using Table = cl_icd_dispatch;
  hook_creators<&Table::clCreateBuffer, &Table::clCreateBufferWithProperties, &Table::clCreateImage,
                &Table::clCreateImageWithProperties, &Table::clCreateImage2D, &Table::clCreateImage3D,
                &Table::clCreatePipe>(table);
  table.clSVMAlloc = allocate_shared;
  table.clSVMFree = free_shared;
}

}  // namespace gputap::opencl

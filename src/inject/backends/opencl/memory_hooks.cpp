// Allocations. OpenCL gives memory to a context, not a device, and shows a handle, not an address.

#include <mutex>
#include <tuple>
#include <unordered_map>

#include "inject/backends/opencl/extensions.h"
#include "inject/core/agent.h"
#include "inject/core/window.h"

namespace gputap::opencl {
namespace {

void record(MemoryAction action, MemoryKind kind, const void* address, Maybe64 bytes, uint64_t correlation) {
  if (inject::is_paused()) return;
  if (inject::Writer out; out) {
    out.write(Allocation{.time = inject::now(),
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

// A buffer's parameters end in its size, the host's memory and the status. An image's are more, or others.
template <class... Parameters>
cl_mem create_or_note_refusal(cl_mem (*next)(Parameters...), uint64_t correlation, Parameters... arguments) {
  constexpr size_t kCount = sizeof...(Parameters);
  std::tuple given(arguments...);
  if constexpr (kCount <= 6 && std::is_same_v<std::tuple_element_t<kCount - 3, decltype(given)>, size_t>) {
    cl_int own_status = CL_SUCCESS;
    cl_int*& status = std::get<kCount - 1>(given);
    if (status == nullptr) status = &own_status;
    cl_mem object = std::apply(next, given);
    const size_t size = std::get<kCount - 3>(given);
    if (size != 0 && (*status == CL_MEM_OBJECT_ALLOCATION_FAILURE || *status == CL_OUT_OF_RESOURCES ||
                      *status == CL_INVALID_BUFFER_SIZE))
      record(MemoryAction::kFail, MemoryKind::kDevice, nullptr, size, correlation);
    return object;
  } else {
    return next(arguments...);
  }
}

template <class... Parameters>
cl_mem create(cl_mem (*next)(Parameters...), Parameters... arguments) {
  const uint64_t correlation = claim_correlation();
  cl_mem object = create_or_note_refusal(next, correlation, arguments...);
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

template <auto kEntry, class... Parameters>
cl_mem create_core(Parameters... arguments) {
  return create(target.*kEntry, arguments...);
}

template <auto... kEntries>
void hook_creators(cl_icd_dispatch& table) {
  ((table.*kEntries = create_core<kEntries>), ...);
}

void* allocate_shared(decltype(&clSVMAlloc) next, cl_context context, cl_svm_mem_flags flags, size_t size,
                      unsigned alignment) {
  const uint64_t correlation = claim_correlation();
  void* address = next(context, flags, size, alignment);
  if (address != nullptr) record(MemoryAction::kAllocate, MemoryKind::kManaged, address, size, correlation);
  return address;
}

void free_shared(decltype(&clSVMFree) next, cl_context context, void* address) {
  if (address != nullptr) record(MemoryAction::kFree, MemoryKind::kManaged, address, {}, claim_correlation());
  next(context, address);
}

// Intel's unified shared memory, which one function frees whatever its kind.
struct UnifiedMemory {
  std::mutex mutex;
  std::unordered_map<void*, MemoryKind> kinds;
};

template <MemoryKind kKind, class... Leading>
struct UnifiedAllocator {
  static void* call(void* (*next)(Leading..., size_t, cl_uint, cl_int*), Leading... leading, size_t size,
                    cl_uint alignment, cl_int* status) {
    const uint64_t correlation = claim_correlation();
    void* address = next(leading..., size, alignment, status);
    if (address == nullptr) return address;
    record(MemoryAction::kAllocate, kKind, address, size, correlation);
    inject::guarded([&] {
      auto& memory = inject::per_process<UnifiedMemory>();
      const std::lock_guard lock(memory.mutex);
      memory.kinds[address] = kKind;
    });
    return address;
  }
};

cl_int free_unified(cl_int (*next)(cl_context, void*), cl_context context, void* address) {
  inject::guarded([&] {
    auto& memory = inject::per_process<UnifiedMemory>();
    std::unique_lock lock(memory.mutex);
    const auto freed = memory.kinds.extract(address);
    lock.unlock();
    if (freed) record(MemoryAction::kFree, freed.mapped(), address, {}, claim_correlation());
  });
  return next(context, address);
}

}  // namespace

std::span<const Extension> memory_extensions() {
  using Properties = const cl_ulong*;
  static constexpr std::array kAll{
      extension<UnifiedAllocator<MemoryKind::kPinnedHost, cl_context, Properties>::call>(
          "clHostMemAllocINTEL"),
      extension<UnifiedAllocator<MemoryKind::kDevice, cl_context, cl_device_id, Properties>::call>(
          "clDeviceMemAllocINTEL"),
      extension<UnifiedAllocator<MemoryKind::kManaged, cl_context, cl_device_id, Properties>::call>(
          "clSharedMemAllocINTEL"),
      extension<free_unified>("clMemFreeINTEL"),
      extension<free_unified>("clMemBlockingFreeINTEL"),
      extension<allocate_shared>("clSVMAllocARM"),
      extension<free_shared>("clSVMFreeARM"),
      extension<create<cl_context, Properties, cl_mem_flags, size_t, void*, cl_int*>>(
          "clCreateBufferWithPropertiesINTEL"),
      extension<create<cl_context, cl_mem_flags, cl_bitfield, size_t, void*, cl_int*>>("clCreateBufferNV"),
  };
  return kAll;
}

void hook_memory(cl_icd_dispatch& table) {
  using Table = cl_icd_dispatch;
  hook_creators<&Table::clCreateBuffer, &Table::clCreateBufferWithProperties, &Table::clCreateImage,
                &Table::clCreateImageWithProperties, &Table::clCreateImage2D, &Table::clCreateImage3D,
                &Table::clCreatePipe>(table);
  table.clSVMAlloc = [](auto... arguments) { return allocate_shared(target.clSVMAlloc, arguments...); };
  table.clSVMFree = [](auto... arguments) { free_shared(target.clSVMFree, arguments...); };
}

}  // namespace gputap::opencl

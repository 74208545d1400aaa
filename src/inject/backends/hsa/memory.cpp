// Allocations, as the runtime makes them: the application's, and HIP's own.

#include "inject/backends/hsa/memory.h"

#include <bit>
#include <mutex>
#include <unordered_map>

#include "inject/backends/hsa/calls.h"
#include "inject/backends/hsa/devices.h"
#include "inject/backends/hsa/mode.h"
#include "inject/backends/hsa/opencl_caller.h"
#include "inject/core/window.h"

namespace gputap::hsa {
namespace {

// A free names only its address.
struct LiveAllocations {
  std::mutex mutex;
  std::unordered_map<uint64_t, Allocation> by_address;
};

void write_allocation(Allocation record, MemoryAction action) {
  if (inject::is_paused()) return;
  record.time = inject::now();
  record.correlation = current_correlation();
  record.action = action;
  if (inject::Writer out; out) out.write(record);
}

// Gives `status` back. `made` holds an address or a handle.
template <class Made>
hsa_status_t note_request(hsa_status_t status, uint64_t pool, const Made* made, size_t bytes) {
  const bool is_refused =
      status == HSA_STATUS_ERROR_OUT_OF_RESOURCES || status == HSA_STATUS_ERROR_INVALID_ALLOCATION;
  if ((status != HSA_STATUS_SUCCESS && !is_refused) || !is_intercepting() || is_called_by_opencl())
    return status;
  const uint64_t address = is_refused ? 0 : std::bit_cast<uint64_t>(*made);
  inject::guarded([&] {
    const std::optional<Device> owner = devices().by_pool(pool);
    const bool on_gpu = owner && owner->is_gpu;
    const Allocation record{.address = address,
                            .bytes = bytes,
                            .agent = on_gpu ? Maybe32(owner->node) : Maybe32(),
                            .backend = Backend::kHsa,
                            .kind = on_gpu ? MemoryKind::kDevice : MemoryKind::kPinnedHost};
    if (is_refused) return write_allocation(record, MemoryAction::kFail);
    auto& live = inject::per_process<LiveAllocations>();
    std::unique_lock lock(live.mutex);
    live.by_address[address] = record;
    lock.unlock();
    write_allocation(record, MemoryAction::kAllocate);
  });
  return status;
}

// Before the runtime frees it, since another thread may be given the address at once.
void note_freed(uint64_t address) {
  inject::guarded([&] {
    auto& live = inject::per_process<LiveAllocations>();
    std::unique_lock lock(live.mutex);
    const auto freed = live.by_address.extract(address);
    lock.unlock();
    if (freed) write_allocation(freed.mapped(), MemoryAction::kFree);
  });
}

template <auto kEntry>
hsa_status_t free_memory(void* address) {
  note_freed(reinterpret_cast<uintptr_t>(address));
  return (runtime.*kEntry)(address);
}

}  // namespace

void forget_allocations() {
  auto& live = inject::per_process<LiveAllocations>();
  const std::lock_guard lock(live.mutex);
  live.by_address.clear();
}

void hook_memory(Functions& functions) {
  functions.hsa_amd_memory_pool_allocate = [](hsa_amd_memory_pool_t pool, size_t bytes, uint32_t flags,
                                              void** address) {
    return note_request(runtime.hsa_amd_memory_pool_allocate(pool, bytes, flags, address), pool.handle,
                        address, bytes);
  };
  functions.hsa_memory_allocate = [](hsa_region_t region, size_t bytes, void** address) {
    return note_request(runtime.hsa_memory_allocate(region, bytes, address), region.handle, address, bytes);
  };
  functions.hsa_amd_memory_pool_free = free_memory<&Functions::hsa_amd_memory_pool_free>;
  functions.hsa_memory_free = free_memory<&Functions::hsa_memory_free>;
  // Memory that is mapped later has no address yet, so its handle stands for one.
  functions.hsa_amd_vmem_handle_create = [](hsa_amd_memory_pool_t pool, size_t bytes, uint32_t type,
                                            uint64_t flags, uint64_t* handle) {
    return note_request(runtime.hsa_amd_vmem_handle_create(pool, bytes, type, flags, handle), pool.handle,
                        handle, bytes);
  };
  functions.hsa_amd_vmem_handle_release = [](uint64_t handle) {
    note_freed(handle);
    return runtime.hsa_amd_vmem_handle_release(handle);
  };
}

}  // namespace gputap::hsa

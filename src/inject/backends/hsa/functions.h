// The HSA runtime's functions, by name, whichever release's tables they came from.
#pragma once

#include <hsa/hsa_api_trace.h>
#include <hsa/hsa_ven_amd_loader.h>

#include <cstdint>

#include "inject/backends/hsa/newer_abi.h"

// GPUTAP_HSA_CORE_FUNCTIONS, and GPUTAP_HSA_AMD_FUNCTIONS as of ROCm 5.2. The build reads them from the
// tables.
#include "hsa_table_functions.h"

// What the AMD extension table has gained since, which the build's headers may lack. cmake/HsaFunctions.cmake
// reads these names too. The first two lists were inserted in the middle of the table.
// clang-format off
#define GPUTAP_HSA_SINCE_5_5(X) \
  X(hsa_amd_spm_acquire, Untyped) \
  X(hsa_amd_spm_release, Untyped) \
  X(hsa_amd_spm_set_dest_buffer, Untyped)
#define GPUTAP_HSA_SINCE_5_6(X) \
  X(hsa_amd_memory_async_copy_on_engine, CopyOnEngine) \
  X(hsa_amd_memory_copy_engine_status, Untyped)
#define GPUTAP_HSA_APPENDED(X) \
  X(hsa_amd_portable_export_dmabuf, Untyped) \
  X(hsa_amd_portable_close_dmabuf, Untyped) \
  X(hsa_amd_vmem_address_reserve, Untyped) \
  X(hsa_amd_vmem_address_free, Untyped) \
  X(hsa_amd_vmem_handle_create, CreateMemoryHandle) \
  X(hsa_amd_vmem_handle_release, ReleaseMemoryHandle) \
  X(hsa_amd_vmem_map, Untyped) \
  X(hsa_amd_vmem_unmap, Untyped) \
  X(hsa_amd_vmem_set_access, Untyped) \
  X(hsa_amd_vmem_get_access, Untyped) \
  X(hsa_amd_vmem_export_shareable_handle, Untyped) \
  X(hsa_amd_vmem_import_shareable_handle, Untyped) \
  X(hsa_amd_vmem_retain_alloc_handle, Untyped) \
  X(hsa_amd_vmem_get_alloc_properties_from_handle, Untyped) \
  X(hsa_amd_agent_set_async_scratch_limit, Untyped) \
  X(hsa_amd_queue_get_info, GetQueueInfo) \
  X(hsa_amd_vmem_address_reserve_align, Untyped) \
  X(hsa_amd_enable_logging, Untyped) \
  X(hsa_amd_signal_wait_all, UntypedWait) \
  X(hsa_amd_memory_get_preferred_copy_engine, Untyped) \
  X(hsa_amd_portable_export_dmabuf_v2, Untyped) \
  X(hsa_amd_ais_file_write, Untyped) \
  X(hsa_amd_ais_file_read, Untyped) \
  X(hsa_amd_counted_queue_acquire, AcquireQueue) \
  X(hsa_amd_counted_queue_release, ReleaseQueue) \
  X(hsa_amd_memory_async_batch_copy, BatchCopy) \
  X(hsa_amd_agent_preload, Untyped) \
  X(hsa_amd_svm_discard_batch_async, Untyped) \
  X(hsa_amd_signal_get_event_id, Untyped) \
  X(hsa_amd_external_semaphore_handle_open, Untyped) \
  X(hsa_amd_external_semaphore_handle_close, Untyped) \
  X(hsa_amd_vmem_export_fabric_handle, Untyped) \
  X(hsa_amd_vmem_import_fabric_handle, Untyped) \
  X(hsa_amd_queue_create, CreateQueues) \
  X(hsa_amd_queue_signal_external_semaphore, Untyped) \
  X(hsa_amd_queue_wait_external_semaphore, Untyped) \
  X(hsa_amd_image_create_v2, Untyped) \
  X(hsa_amd_interop_map_buffer_with_size, UntypedLong) \
  X(hsa_amd_svm_discard_and_prefetch_batch_async, UntypedLong) \
  X(hsa_amd_signal_create_v2, UntypedLong)
#define GPUTAP_HSA_FUNCTIONS(X) \
  GPUTAP_HSA_CORE_FUNCTIONS(X) GPUTAP_HSA_AMD_FUNCTIONS(X) \
  GPUTAP_HSA_SINCE_5_5(X) GPUTAP_HSA_SINCE_5_6(X) GPUTAP_HSA_APPENDED(X)
// clang-format on

namespace gputap::hsa {

// Stands for any function of up to eight integers, pointers or handles.
template <class Result, class... More>
using UntypedOf = Result (*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                             More...);
using Untyped = UntypedOf<hsa_status_t>;
using UntypedLong = UntypedOf<hsa_status_t, uint64_t, uint64_t>;
using UntypedWait = UntypedOf<uint32_t>;
using CopyOnEngine = hsa_status_t (*)(void*, hsa_agent_t, const void*, hsa_agent_t, size_t, uint32_t,
                                      const hsa_signal_t*, hsa_signal_t, uint32_t, bool);
using CreateMemoryHandle = hsa_status_t (*)(hsa_amd_memory_pool_t, size_t, uint32_t, uint64_t, uint64_t*);
using ReleaseMemoryHandle = hsa_status_t (*)(uint64_t);
using GetQueueInfo = hsa_status_t (*)(hsa_queue_t*, uint32_t, void*);
using AcquireQueue = hsa_status_t (*)(hsa_agent_t, hsa_queue_type32_t, uint32_t, ErrorCallback, void*,
                                      uint64_t, hsa_queue_t**);
using ReleaseQueue = hsa_status_t (*)(hsa_queue_t*);
using BatchCopy = hsa_status_t (*)(const CopyOperation*, uint32_t, uint32_t, const hsa_signal_t*);
using CreateQueues = hsa_status_t (*)(hsa_agent_t, QueueDescriptor*, uint32_t);

// Null where the runtime has no such function.
struct Functions {
#define GPUTAP_MEMBER(name, Type) Type name = nullptr;
  GPUTAP_HSA_FUNCTIONS(GPUTAP_MEMBER)
#undef GPUTAP_MEMBER
};

// Both are saved when the tool is loaded. gputap's own calls go through them, so they never appear in a
// trace.
inline Functions runtime;
inline hsa_ven_amd_loader_1_01_pfn_t loader{};

// Each replaces the entries that it has to act on.
void hook_queues(Functions& functions);
void hook_counted_queues(Functions& functions);
void hook_packets(Functions& functions, bool is_rocm5);
void hook_copies(Functions& functions);
void hook_memory(Functions& functions);
void hook_code(Functions& functions);
void hook_stream_callbacks(Functions& functions);
void hook_waits(Functions& functions);

// One of the *_get_info functions, for a value of fixed size. Zero where it fails.
template <class Value, class Object, class Attribute, class Name>
Value info(hsa_status_t (*get)(Object, Attribute, void*), Object object, Name name) {
  Value value{};
  return get(object, static_cast<Attribute>(name), &value) == HSA_STATUS_SUCCESS ? value : Value{};
}

}  // namespace gputap::hsa

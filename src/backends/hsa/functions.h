// The HSA runtime's functions, by name, whichever release's tables they came from.
#pragma once

#include <hsa/hsa_api_trace.h>
#include <hsa/hsa_ven_amd_loader.h>

#include <cstdint>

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
  X(hsa_amd_queue_get_info, Untyped) \
  X(hsa_amd_vmem_address_reserve_align, Untyped) \
  X(hsa_amd_enable_logging, Untyped) \
  X(hsa_amd_signal_wait_all, UntypedWait) \
  X(hsa_amd_memory_get_preferred_copy_engine, Untyped) \
  X(hsa_amd_portable_export_dmabuf_v2, Untyped)
#define GPUTAP_HSA_FUNCTIONS(X) \
  GPUTAP_HSA_CORE_FUNCTIONS(X) GPUTAP_HSA_AMD_FUNCTIONS(X) \
  GPUTAP_HSA_SINCE_5_5(X) GPUTAP_HSA_SINCE_5_6(X) GPUTAP_HSA_APPENDED(X)
// clang-format on

namespace gputap::hsa {

// Stands for any function of up to eight integers, pointers or handles.
template <class Result>
using UntypedOf = Result (*)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
using Untyped = UntypedOf<hsa_status_t>;
using UntypedWait = UntypedOf<uint32_t>;
using CopyOnEngine = hsa_status_t (*)(void*, hsa_agent_t, const void*, hsa_agent_t, size_t, uint32_t,
                                      const hsa_signal_t*, hsa_signal_t, uint32_t, bool);
using CreateMemoryHandle = hsa_status_t (*)(hsa_amd_memory_pool_t, size_t, uint32_t, uint64_t, uint64_t*);
using ReleaseMemoryHandle = hsa_status_t (*)(uint64_t);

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
void hook_queues(Functions& functions, bool is_rocm5);
void hook_copies(Functions& functions);
void hook_memory(Functions& functions);
void hook_code(Functions& functions);
void hook_stream_callbacks(Functions& functions);

// One of the *_get_info functions, for a value of fixed size. Zero where it fails.
template <class Value, class Object, class Attribute, class Name>
Value info(hsa_status_t (*get)(Object, Attribute, void*), Object object, Name name) {
  Value value{};
  return get(object, static_cast<Attribute>(name), &value) == HSA_STATUS_SUCCESS ? value : Value{};
}

}  // namespace gputap::hsa

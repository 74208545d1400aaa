// What ROCm 10's HSA runtime has gained, on top of a real runtime of ROCm 6 or 7. It is loaded as the first
// tool, and loads gputap with a longer table. Programs find the new functions with rocm10_function.
// The structures are read by their offsets in AMD's hsa_ext_amd.h.
//
//   STAND_IN_FUNCTIONS     how many functions the AMD extension's table has
//   STAND_IN_HIDES_QUEUES  queues are made by a way that no tool sees

#include <dlfcn.h>
#include <hsa/hsa_ext_amd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "stand_ins/hsa_tool_tables.h"

namespace {

using gputap::test::AmdTable;
using gputap::test::ToolTables;
using Callback = void (*)(hsa_status_t, hsa_queue_t*, void*);

CoreApiTable real_core;
AmdTable real_amd;
AmdTable longer;
ToolTables* tables = nullptr;
ToolTables offered;
void* gputap_library = nullptr;

template <class Value>
Value& field(const void* base, size_t offset) {
  return *reinterpret_cast<Value*>(static_cast<char*>(const_cast<void*>(base)) + offset);
}

hsa_status_t create_one(hsa_agent_t agent, void* descriptor) {
  auto& queue = field<hsa_queue_t*>(descriptor, 32) = nullptr;
  if (field<uint16_t>(descriptor, 0) != 1) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  // A copy engine's queue is played by one for kernels.
  const hsa_status_t status = real_core.hsa_queue_create_fn(
      agent, field<uint32_t>(descriptor, 8) / 64, field<uint32_t>(descriptor, 48),
      field<Callback>(descriptor, 16), field<void*>(descriptor, 24), field<uint32_t>(descriptor, 52),
      UINT32_MAX, &queue);
  if (status != HSA_STATUS_SUCCESS) return status;
  real_amd.get<decltype(hsa_amd_queue_set_priority)>(AmdTable::kSetPriority)(
      queue, field<hsa_amd_queue_priority_t>(descriptor, 12));
  if (const uint32_t bits = field<uint32_t>(descriptor, 56); bits != 0)
    real_amd.get<decltype(hsa_amd_queue_cu_set_mask)>(AmdTable::kSetCuMask)(queue, bits,
                                                                            field<uint32_t*>(descriptor, 40));
  return status;
}

hsa_status_t create_queues(hsa_agent_t agent, void* descriptors, uint32_t count) {
  hsa_status_t first_error = HSA_STATUS_SUCCESS;
  for (size_t at = 0; at < count; ++at) {
    const hsa_status_t status = create_one(agent, &field<char>(descriptors, at * 96));
    if (first_error == HSA_STATUS_SUCCESS) first_error = status;
  }
  return first_error;
}

// All share one.
hsa_queue_t* counted = nullptr;
uint32_t use_count = 0;

hsa_status_t acquire(hsa_agent_t agent, uint32_t type, hsa_amd_queue_priority_t priority, Callback callback,
                     void* data, uint64_t /*flags*/, hsa_queue_t** queue) {
  if (counted == nullptr) {
    real_core.hsa_queue_create_fn(agent, 1024, type, callback, data, 0, 0, &counted);
    real_amd.get<decltype(hsa_amd_queue_set_priority)>(AmdTable::kSetPriority)(counted, priority);
  }
  ++use_count;
  *queue = counted;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t release(hsa_queue_t* queue) {
  if (queue != counted || use_count == 0) return HSA_STATUS_ERROR;
  --use_count;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t get_info(hsa_queue_t* queue, uint32_t attribute, void* value) {
  constexpr uint32_t kUseCount = 2;
  if (attribute != kUseCount)
    return real_amd.get<decltype(get_info)>(AmdTable::kQueueGetInfo)(queue, attribute, value);
  *static_cast<uint32_t*>(value) = queue == counted ? use_count : UINT32_MAX;
  return HSA_STATUS_SUCCESS;
}

// A list is taken to be in one piece.
hsa_status_t copy_batch(const void* operations, uint32_t count, uint32_t after_count,
                        const hsa_signal_t* after) {
  for (size_t at = 0; at < count; ++at) {
    const void* operation = &field<char>(operations, at * 128);
    const auto signal = field<hsa_signal_t>(operation, 8);
    if (signal.handle != field<hsa_signal_t>(operations, 8).handle) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    const uint16_t entries = field<uint16_t>(operation, 4);
    const auto first = [&]<class Value>(size_t offset, Value /*type*/) {
      return entries != 0 ? *field<Value*>(operation, offset) : field<Value>(operation, offset);
    };
    size_t bytes = first(48, size_t{});
    for (size_t entry = 1; entry < entries; ++entry) bytes += field<size_t*>(operation, 48)[entry];
    void* const address = nullptr;
    const hsa_status_t status = real_amd.get<decltype(hsa_amd_memory_async_copy)>(AmdTable::kAsyncCopy)(
        first(40, address), first(32, hsa_agent_t{}), first(16, address), field<hsa_agent_t>(operation, 24),
        bytes, after_count, after, signal);
    if (status != HSA_STATUS_SUCCESS) return status;
  }
  return HSA_STATUS_SUCCESS;
}

void copy_back() {
  std::memcpy(tables->amd->functions, longer.functions, real_amd.version.minor_id - sizeof(ApiTableVersion));
}

void lengthen() {
  const char* count = std::getenv("STAND_IN_FUNCTIONS");
  longer.version.minor_id = static_cast<uint32_t>(
      sizeof(ApiTableVersion) + sizeof(void*) * (count != nullptr ? std::strtoul(count, nullptr, 10)
                                                                  : size_t{AmdTable::kPlacesOfRocm10}));
  longer.functions[AmdTable::kQueueGetInfo] = reinterpret_cast<void*>(get_info);
  longer.functions[AmdTable::kCountedAcquire] = reinterpret_cast<void*>(acquire);
  longer.functions[AmdTable::kCountedRelease] = reinterpret_cast<void*>(release);
  longer.functions[AmdTable::kBatchCopy] = reinterpret_cast<void*>(copy_batch);
  longer.functions[AmdTable::kQueueCreate] = reinterpret_cast<void*>(create_queues);
}

}  // namespace

extern "C" {

bool OnLoad(ToolTables* given, uint64_t version, uint64_t failed_count, const char* const* failed) {
  tables = given;
  real_core = *given->core;
  std::memcpy(&real_amd, given->amd, given->amd->version.minor_id);
  longer = real_amd;
  const bool hides_queues = std::getenv("STAND_IN_HIDES_QUEUES") != nullptr;
  if (!hides_queues) lengthen();
  offered = {given->version, given->core, &longer};
  gputap_library = dlopen(GPUTAP_LIBRARY, RTLD_NOW);
  reinterpret_cast<decltype(&OnLoad)>(dlsym(gputap_library, "OnLoad"))(&offered, version, failed_count,
                                                                       failed);
  copy_back();
  if (hides_queues) given->core->hsa_queue_create_fn = real_core.hsa_queue_create_fn;
  return true;
}

void OnUnload() {
  reinterpret_cast<void (*)()>(dlsym(gputap_library, "OnUnload"))();
  copy_back();
}

// The function at that place, with whatever gputap has put in front of it.
void* rocm10_function(uint32_t place) { return longer.functions[place]; }
}

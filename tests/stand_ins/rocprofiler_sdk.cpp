// rocprofiler-register and rocprofiler-sdk, tracing kernels as they do for PyTorch's profiler. The runtimes
// here were built without them, so this is loaded as their first tool, and makes the offer of the tables
// that AMD's builds make just before they load any. It needs ROCm 6 or later.

#include <dlfcn.h>
#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>

#include <atomic>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "stand_ins/hsa_tool_tables.h"

namespace {

using gputap::test::AmdTable;
using gputap::test::ToolTables;
using Packet = hsa_kernel_dispatch_packet_t;
using Callback = void (*)(hsa_status_t, hsa_queue_t*, void*);

CoreApiTable next_core;
AmdTable next_amd;
std::atomic<long> kernels{0};

bool is_kernel(const Packet& packet) { return (packet.header & 0xff) == HSA_PACKET_TYPE_KERNEL_DISPATCH; }

// The older way. A kernel gets a signal of the SDK's, and its own goes to a barrier behind it.

void on_packets(const void* given, uint64_t count, uint64_t /*index*/, void* /*data*/,
                hsa_amd_queue_intercept_packet_writer submit) {
  std::vector<Packet> packets;
  for (size_t at = 0; at < count; ++at) {
    const Packet& packet = static_cast<const Packet*>(given)[at];
    packets.push_back(packet);
    if (!is_kernel(packet)) continue;
    ++kernels;
    next_core.hsa_signal_create_fn(1, 0, nullptr, &packets.back().completion_signal);
    packets.push_back(std::bit_cast<Packet>(
        hsa_barrier_and_packet_t{.header = HSA_PACKET_TYPE_BARRIER_AND | 1 << HSA_PACKET_HEADER_BARRIER,
                                 .completion_signal = packet.completion_signal}));
  }
  submit(packets.data(), packets.size());
}

hsa_status_t create_intercepted(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type, Callback callback,
                                void* data, uint32_t scratch, uint32_t lds, hsa_queue_t** queue) {
  next_amd.get<decltype(hsa_queue_create)>(AmdTable::kInterceptCreate)(agent, size, type, callback, data,
                                                                       scratch, lds, queue);
  return next_amd.get<decltype(hsa_amd_queue_intercept_register)>(AmdTable::kInterceptRegister)(
      *queue, on_packets, nullptr);
}

// The newer way. The write index of any queue is held back until a hardware doorbell is rung.

std::mutex mutex;
auto& write_indices = *new std::map<const void*, uint64_t>;

hsa_status_t create_plain(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type, Callback callback,
                          void* data, uint32_t scratch, uint32_t lds, hsa_queue_t** queue) {
  return next_core.hsa_queue_create_fn(agent, size, type, callback, data, scratch, lds, queue);
}

uint64_t add_write_index(const hsa_queue_t* queue, uint64_t count) {
  const std::lock_guard lock(mutex);
  return (write_indices[queue] += count) - count;
}

void store_signal(hsa_signal_t signal, hsa_signal_value_t value) {
  const auto& fields = *reinterpret_cast<amd_signal_t*>(signal.handle);  // NOLINT(performance-no-int-to-ptr)
  if (fields.kind == AMD_SIGNAL_KIND_DOORBELL) {
    const std::lock_guard lock(mutex);
    amd_queue_t& queue = *fields.queue_ptr;
    const auto* ring = static_cast<const Packet*>(queue.hsa_queue.base_address);
    for (uint64_t index = queue.write_dispatch_id; index < write_indices[&queue]; ++index)
      kernels += is_kernel(ring[index % queue.hsa_queue.size]) ? 1 : 0;
    queue.write_dispatch_id = write_indices[&queue];
  }
  next_core.hsa_signal_store_screlease_fn(signal, value);
}

bool is_set_to(const char* name, std::string_view value) {
  const char* found = std::getenv(name);
  return found != nullptr && found == value;
}

}  // namespace

extern "C" {

int rocprofiler_register_library_api_table(const char* /*library*/, void* /*import*/, uint32_t /*version*/,
                                           void** given, uint64_t /*count*/, void* /*id*/) {
  const auto& tables = *static_cast<ToolTables*>(given[0]);
  next_core = *tables.core;
  for (const auto place : {AmdTable::kInterceptCreate, AmdTable::kInterceptRegister})
    next_amd.functions[place] = tables.amd->functions[place];
  if (is_set_to("ROCPROFILER_QUEUE_INTERPOSITION", "0")) {
    tables.core->hsa_queue_create_fn = create_intercepted;
    return 0;
  }
  tables.core->hsa_queue_create_fn = create_plain;
  tables.core->hsa_queue_add_write_index_relaxed_fn = tables.core->hsa_queue_add_write_index_screlease_fn =
      add_write_index;
  tables.core->hsa_signal_store_screlease_fn = tables.core->hsa_signal_store_relaxed_fn = store_signal;
  return 0;
}

bool OnLoad(void* tables, uint64_t /*version*/, uint64_t /*failed_count*/, const char* const* /*failed*/) {
  const auto linked = reinterpret_cast<decltype(&rocprofiler_register_library_api_table)>(
      dlsym(RTLD_DEFAULT, "rocprofiler_register_library_api_table"));
  uint64_t id = 0;
  const int status = linked("hsa", nullptr, 0, &tables, 1, &id);
  if (status == 0 && !is_set_to("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1"))
    std::puts("no other tool would be loaded");
  return true;
}

// For the `call` verb.
void say_sdk_kernels(const char* /*argument*/) {
  std::printf("the SDK saw %ld kernels\n", kernels.load());
  (void)std::fflush(stdout);
}
}

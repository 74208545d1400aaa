// The least that an HSA tool can do to time kernels: it intercepts each queue, puts a signal from a pool on
// each dispatch, reads its times in a handler, and discards them. It is the benchmark's floor, and a user's
// own tool.

#include <hsa/amd_hsa_signal.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <vector>

#include "inject/backends/hsa/functions.h"
#include "inject/backends/hsa/tables.h"

namespace {

using gputap::hsa::Layout;
using gputap::hsa::RootTable;
using gputap::hsa::runtime;

struct Timed {
  hsa_agent_t agent{};
  hsa_signal_t ours{};
  hsa_signal_t theirs{};
};

std::mutex mutex;
std::vector<Timed*>& spare = *new std::vector<Timed*>;
std::atomic<long> dispatches{0};
const RootTable* tables = nullptr;
std::vector<void*>& left_at_load = *new std::vector<void*>;

amd_signal_t& fields_of(hsa_signal_t signal) {
  return *reinterpret_cast<amd_signal_t*>(signal.handle);  // NOLINT(performance-no-int-to-ptr)
}

bool on_finished(hsa_signal_value_t /*value*/, void* data) {
  auto* timed = static_cast<Timed*>(data);
  hsa_amd_profiling_dispatch_time_t time{};
  runtime.hsa_amd_profiling_get_dispatch_time(timed->agent, timed->ours, &time);
  if (timed->theirs.handle != 0) {
    fields_of(timed->theirs).start_ts = fields_of(timed->ours).start_ts;
    fields_of(timed->theirs).end_ts = fields_of(timed->ours).end_ts;
    runtime.hsa_signal_subtract_screlease(timed->theirs, 1);
  }
  const std::lock_guard lock(mutex);
  spare.push_back(timed);
  return false;
}

Timed* take() {
  const std::lock_guard lock(mutex);
  if (spare.empty()) runtime.hsa_signal_create(1, 0, nullptr, &spare.emplace_back(new Timed)->ours);
  Timed* timed = spare.back();
  spare.pop_back();
  runtime.hsa_signal_silent_store_relaxed(timed->ours, 1);
  return timed;
}

void time_packet(hsa_kernel_dispatch_packet_t& packet, void* agent) {
  if ((packet.header & 0xff) == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
    Timed* timed = take();
    *timed = {{reinterpret_cast<uint64_t>(agent)}, timed->ours, packet.completion_signal};
    packet.completion_signal = timed->ours;
    runtime.hsa_amd_signal_async_handler(timed->ours, HSA_SIGNAL_CONDITION_LT, 1, on_finished, timed);
    ++dispatches;
  }
}

void on_packet(const void* given, uint64_t count, uint64_t /*index*/, void* agent,
               hsa_amd_queue_intercept_packet_writer submit) {
  const auto* first = static_cast<const hsa_kernel_dispatch_packet_t*>(given);
  // ROCm 7 gives several at once.
  thread_local std::vector<hsa_kernel_dispatch_packet_t> packets;
  packets.assign(first, first + count);
  for (hsa_kernel_dispatch_packet_t& packet : packets) time_packet(packet, agent);
  submit(packets.data(), count);
}

hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                          void (*callback)(hsa_status_t, hsa_queue_t*, void*), void* data, uint32_t scratch,
                          uint32_t lds, hsa_queue_t** queue) {
  runtime.hsa_amd_queue_intercept_create(agent, size, type, callback, data, scratch, lds, queue);
  runtime.hsa_amd_profiling_set_profiler_enabled(*queue, 1);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return runtime.hsa_amd_queue_intercept_register(*queue, on_packet, reinterpret_cast<void*>(agent.handle));
}

std::vector<void*> all_slots() {
  const Layout layout(*tables);
  std::vector<void*> slots;
  while (void** slot = layout.slot(*tables, static_cast<uint32_t>(slots.size()))) slots.push_back(*slot);
  return slots;
}

}  // namespace

extern "C" bool OnLoad(const RootTable* root, uint64_t /*version*/, uint64_t /*failed_count*/,
                       const char* const* /*failed*/) {
  const Layout layout(*root);
#define GPUTAP_SAVE(name) std::memcpy(&runtime.name, layout.slot(*root, layout.number(#name)), sizeof(void*))
  GPUTAP_SAVE(hsa_signal_create);
  GPUTAP_SAVE(hsa_signal_silent_store_relaxed);
  GPUTAP_SAVE(hsa_signal_subtract_screlease);
  GPUTAP_SAVE(hsa_amd_signal_async_handler);
  GPUTAP_SAVE(hsa_amd_profiling_get_dispatch_time);
  GPUTAP_SAVE(hsa_amd_profiling_set_profiler_enabled);
  GPUTAP_SAVE(hsa_amd_queue_intercept_create);
  GPUTAP_SAVE(hsa_amd_queue_intercept_register);
  *layout.slot(*root, layout.number("hsa_queue_create")) = reinterpret_cast<void*>(create_queue);
  tables = root;
  left_at_load = all_slots();
  return true;
}

extern "C" void OnUnload() {
  std::printf("tool saw %ld dispatches, tables %s\n", dispatches.load(),
              all_slots() == left_at_load ? "as left" : "changed");
}

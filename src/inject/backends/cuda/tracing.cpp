#include "inject/backends/cuda/tracing.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "inject/backends/cuda/activity_records.h"
#include "inject/backends/cuda/correlation.h"
#include "inject/backends/cuda/cupti_library.h"
#include "inject/backends/cuda/function_table.h"
#include "inject/core/agent.h"
#include "inject/core/libraries.h"
#include "inject/core/window.h"

namespace gputap::cuda {
namespace {

constexpr const char* kHiddenByGuest =
    "graphs that the device launches are missing while another profiler in the process runs";

struct TracingLock {
  std::mutex mutex;
};
// Written under TracingLock, and inherited through fork along with CUPTI's own state.
std::atomic<bool> is_tracing{false};
// It follows `is_tracing` once all kinds are enabled, which takes CUPTI milliseconds.
std::atomic<bool> makes_records{false};
bool traces_whole_graphs = false;
bool serves_guest = false;
bool may_trace_device_graphs = false;
bool traces_migration = false;
std::atomic<bool> has_device_graphs{false};
std::atomic<bool> has_managed_memory{false};

std::atomic<uint32_t> admitted_calls{0};
enum class Claim : uint8_t { kNone, kInWindow, kOutside };
GPUTAP_THREAD_LOCAL Claim claim = Claim::kNone;
// Each id has the place of its low bits. One that is pushed out before its record comes is only recorded.
std::array<std::atomic<uint64_t>, size_t{1} << 18> unwanted_ids;
std::atomic<bool> has_unwanted_ids{false};
// CUPTI completes the records of device work in the order of its launches, on whatever thread and stream, so
// by then those of the window have come. Allocations' records do not wait their turn.
std::atomic<bool> has_seen_unwanted{false};

// CUPTI sees a graph that the device launches only where it times all graphs as a whole.
bool wants_whole_graphs() { return inject::graph_detail() == wire::Graphs::kWhole || has_device_graphs; }

// Needs TracingLock. With this kind, CUPTI leaves a graph's nodes alone.
void choose_graph_detail() {
  const bool is_wanted = is_tracing && wants_whole_graphs() && !serves_guest;
  if (std::exchange(traces_whole_graphs, is_wanted) == is_wanted) return;
  if (!is_wanted) return void(cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE));
  check(cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE), "trace graphs as a whole");
}

// Needs TracingLock. CUPTI takes the configuration only once the driver has started.
void choose_migration() {
  const bool is_wanted = is_tracing && has_managed_memory;
  if (std::exchange(traces_migration, is_wanted) == is_wanted) return;
  if (!is_wanted) return void(cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER));
  std::array<CUpti_ActivityUnifiedMemoryCounterConfig, kMigrationCounters.size()> counters{};
  for (size_t index = 0; index < counters.size(); ++index)
    counters[index] = {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES,
                       kMigrationCounters[index], 0, 1};
  decltype(&cuptiActivityConfigureUnifiedMemoryCounter) configure = nullptr;
  if (!inject::find_function(cupti.library, "cuptiActivityConfigureUnifiedMemoryCounter", configure) ||
      configure(counters.data(), counters.size()) != CUPTI_SUCCESS ||
      cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) != CUPTI_SUCCESS)
    inject::report_gap(
        "CUPTI cannot follow managed memory on this system, so its page migrations are missing");
}

// At the light depth CUPTI starts within its first window, while other threads go on launching.
bool is_in_full_window() {
  return !inject::is_outside_window() && (makes_records || inject::light_period() == 0);
}

void mark_unwanted(uint32_t correlation) {
  unwanted_ids[correlation % unwanted_ids.size()].store(correlations.widen(correlation),
                                                        std::memory_order_relaxed);
  has_unwanted_ids.store(true, std::memory_order_release);
}

// Needs TracingLock.
void disable_all() {
  is_tracing = false;
  makes_records = false;
  choose_graph_detail();
  choose_migration();
  for (const CUpti_ActivityKind kind : kActivityKinds) cupti.cuptiActivityDisable(kind);
  cupti.cuptiActivityDisable(kDecompressionKind);
}

}  // namespace

void switch_tracing_on() {
  const std::lock_guard lock(inject::per_process<TracingLock>().mutex);
  has_seen_unwanted = false;
  if (is_tracing) return;
  // First, so that no record is made without its call being seen.
  enable_call_callbacks();
  is_tracing = true;
  try {
    for (const CUpti_ActivityKind kind : kActivityKinds)
      check(cupti.cuptiActivityEnable(kind), "start CUPTI's tracing");
    // An older CUPTI refuses it, and has no device that needs it.
    cupti.cuptiActivityEnable(kDecompressionKind);
    choose_graph_detail();
    choose_migration();
    makes_records = true;
  } catch (...) {
    disable_all();
    throw;
  }
}

void renew_callbacks() {
  const std::lock_guard lock(inject::per_process<TracingLock>().mutex);
  if (is_tracing) enable_call_callbacks();
}

void trace_for_guest(bool has_guest) {
  std::unique_lock lock(inject::per_process<TracingLock>().mutex);
  if (std::exchange(serves_guest, has_guest) == has_guest) return;
  choose_graph_detail();
  if (has_guest && has_device_graphs) inject::report_gap(kHiddenByGuest);
  lock.unlock();
  inject::hold_window(inject::Holder::kCuptiProxy, has_guest);
}

void trace_page_migration() {
  if (has_managed_memory) return;
  const std::lock_guard lock(inject::per_process<TracingLock>().mutex);
  has_managed_memory = true;
  choose_migration();
}

void flush_page_migration() {
  const std::lock_guard lock(inject::per_process<TracingLock>().mutex);
  if (!std::exchange(traces_migration, false)) return;
  cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER);
}

void allow_device_graphs() {
  const std::lock_guard lock(inject::per_process<TracingLock>().mutex);
  CUptiResult (*enable)(uint8_t) = nullptr;
  may_trace_device_graphs = inject::find_function(cupti.library, "cuptiActivityEnableDeviceGraph", enable) &&
                            enable(1) == CUPTI_SUCCESS;
}

void trace_device_graphs() {
  const std::lock_guard lock(inject::per_process<TracingLock>().mutex);
  if (!may_trace_device_graphs)
    return inject::report_gap("this CUPTI cannot time graphs that the device launches, so they are missing");
  if (!wants_whole_graphs())
    inject::notice(
        "the device launches graphs, which CUPTI can time only as a whole, so all graphs are timed that way");
  if (!has_device_graphs.exchange(true) && serves_guest) inject::report_gap(kHiddenByGuest);
  choose_graph_detail();
}

bool is_own_kind(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE || kind == kDeviceGraphKind) return wants_whole_graphs();
  if (kind == CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER) return has_managed_memory;
  return kind == kDecompressionKind || std::ranges::count(kActivityKinds, kind) != 0;
}

bool admit_call(uint32_t correlation) {
  // Counted before the look, so the collector cannot see both a pause and no call.
  ++admitted_calls;
  if (claim == Claim::kNone ? is_in_full_window() : claim == Claim::kInWindow) [[likely]] {
    return true;
  }
  --admitted_calls;
  mark_unwanted(correlation);
  return false;
}

void note_unentered_call(uint32_t correlation) {
  if (claim == Claim::kOutside) mark_unwanted(correlation);
}

void dismiss_call() { --admitted_calls; }

bool claim_call() {
  claim = Claim::kOutside;
  if (!makes_records) return false;
  ++admitted_calls;
  inject::is_outside_window() ? void(--admitted_calls) : void(claim = Claim::kInWindow);
  return claim == Claim::kInWindow;
}

void release_claim() {
  if (std::exchange(claim, Claim::kNone) == Claim::kInWindow) --admitted_calls;
}

bool is_unwanted(uint32_t correlation) {
  return has_unwanted_ids.load(std::memory_order_acquire) && correlation != 0 &&
         unwanted_ids[correlation % unwanted_ids.size()].load(std::memory_order_relaxed) ==
             correlations.widen(correlation);
}

bool is_unwanted_work(uint32_t correlation) {
  if (!is_unwanted(correlation)) return false;
  if (inject::is_outside_window()) has_seen_unwanted.store(true, std::memory_order_relaxed);
  return true;
}

bool is_ready_to_rest() { return is_tracing && inject::is_outside_window() && admitted_calls == 0; }

void rest(bool holds_records) {
  if (holds_records && !has_seen_unwanted) return;
  inject::call_outside_window([] {
    const std::lock_guard lock(inject::per_process<TracingLock>().mutex);
    if (admitted_calls != 0) return;
    disable_all();
    retire_call_callbacks();
  });
}

}  // namespace gputap::cuda

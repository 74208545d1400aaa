#include "backends/cuda/tracing.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "agent/agent.h"
#include "agent/window.h"
#include "backends/cuda/activity_records.h"
#include "backends/cuda/correlation.h"
#include "backends/cuda/cupti_library.h"
#include "backends/cuda/function_table.h"

namespace gputap::cuda {
namespace {

struct TracingLock {
  std::mutex mutex;
};
// Written under TracingLock, and inherited through fork along with CUPTI's own state.
std::atomic<bool> is_tracing{false};
bool traces_whole_graphs = false;
bool serves_guest = false;

std::atomic<uint32_t> admitted_calls{0};
// Each id has the place of its low bits. One that is pushed out before its record comes is only recorded.
std::array<std::atomic<uint64_t>, size_t{1} << 18> unwanted_ids;
std::atomic<bool> has_unwanted_ids{false};
// Records are completed in the order of their launches, so by then those of the window have come.
std::atomic<bool> has_seen_unwanted{false};

bool wants_whole_graphs() { return agent::graph_detail() == wire::Graphs::kWhole; }

// Needs TracingLock. With this kind, CUPTI leaves a graph's nodes alone.
void choose_graph_detail() {
  const bool is_wanted = is_tracing && wants_whole_graphs() && !serves_guest;
  if (std::exchange(traces_whole_graphs, is_wanted) == is_wanted) return;
  if (!is_wanted) return void(cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE));
  check(cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE), "trace graphs as a whole");
}

// Needs TracingLock.
void disable_all() {
  is_tracing = false;
  choose_graph_detail();
  for (const CUpti_ActivityKind kind : kActivityKinds) cupti.cuptiActivityDisable(kind);
}

}  // namespace

void switch_tracing_on() {
  const std::lock_guard lock(agent::per_process<TracingLock>().mutex);
  has_seen_unwanted = false;
  if (is_tracing) return;
  // First, so that no record is made without its call being seen.
  enable_call_callbacks();
  is_tracing = true;
  try {
    for (const CUpti_ActivityKind kind : kActivityKinds)
      check(cupti.cuptiActivityEnable(kind), "start CUPTI's tracing");
    choose_graph_detail();
  } catch (...) {
    disable_all();
    throw;
  }
}

void renew_callbacks() {
  const std::lock_guard lock(agent::per_process<TracingLock>().mutex);
  if (is_tracing) enable_call_callbacks();
}

void trace_for_guest(bool has_guest) {
  std::unique_lock lock(agent::per_process<TracingLock>().mutex);
  if (std::exchange(serves_guest, has_guest) == has_guest) return;
  choose_graph_detail();
  lock.unlock();
  agent::hold_window(agent::Holder::kGuest, has_guest);
}

bool is_own_kind(CUpti_ActivityKind kind) {
  return std::ranges::count(kActivityKinds, kind) != 0 ||
         (kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE && wants_whole_graphs());
}

bool admit_call(uint32_t correlation) {
  // Counted before the look, so the collector cannot see both a pause and no call.
  ++admitted_calls;
  if (!agent::is_paused()) [[likely]] {
    return true;
  }
  --admitted_calls;
  unwanted_ids[correlation % unwanted_ids.size()].store(correlations.widen(correlation),
                                                        std::memory_order_relaxed);
  has_unwanted_ids.store(true, std::memory_order_release);
  return false;
}

void dismiss_call() { --admitted_calls; }

bool is_unwanted(uint32_t correlation) {
  if (!has_unwanted_ids.load(std::memory_order_acquire) || correlation == 0 ||
      unwanted_ids[correlation % unwanted_ids.size()].load(std::memory_order_relaxed) !=
          correlations.widen(correlation))
    return false;
  if (agent::is_paused()) has_seen_unwanted.store(true, std::memory_order_relaxed);
  return true;
}

bool is_ready_to_rest() { return is_tracing && agent::is_paused() && admitted_calls == 0; }

void rest(bool holds_records) {
  if (holds_records && !has_seen_unwanted) return;
  agent::call_if_paused([] {
    const std::lock_guard lock(agent::per_process<TracingLock>().mutex);
    if (admitted_calls != 0) return;
    disable_all();
    retire_call_callbacks();
  });
}

}  // namespace gputap::cuda

// The HIP or HSA call that a thread is inside, which the work that it submits leads back to.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "inject/backends/common/api_call.h"
#include "inject/backends/hsa/transfers.h"

namespace gputap::hsa {

// A hardware queue, as records number it.
struct QueueId {
  bool operator==(const QueueId&) const = default;

  uint32_t agent = 0;
  uint32_t queue = 0;
};

struct OpenCall : inject::ApiCall {
  bool launches_graph = false;
  // Of a HIP call that copies or fills.
  Transfer* transfer = nullptr;
  // Where its latest packet went.
  std::optional<QueueId> last_queue;
};

// The one that the application made. Those within it are the runtimes' own doing.
inline GPUTAP_THREAD_LOCAL OpenCall* outermost_call = nullptr;

// The open HIP calls that began in a pause. Their work belongs to the pause, even if a window opens first.
inline GPUTAP_THREAD_LOCAL uint32_t calls_from_pause = 0;

inline bool is_in_transfer() { return outermost_call != nullptr && outermost_call->transfer != nullptr; }

// A HIP call that began in a window keeps all its work, even if a pause begins before that is submitted.
inline bool is_own_work_wanted() {
  if (calls_from_pause != 0) return is_in_transfer();
  return inject::is_work_wanted() || is_in_transfer() ||
         (outermost_call != nullptr && outermost_call->api == inject::Api::kHip && inject::has_recorder());
}

inline Transfer* hold_current_transfer() {
  return is_in_transfer() ? outermost_call->transfer->hold() : nullptr;
}

inline uint64_t next_correlation() {
  static std::atomic<uint64_t> last{0};
  if (inject::record_sink() != nullptr || inject::api_level() != wire::ApiLevel::kAll)
    return last.fetch_add(1, std::memory_order_relaxed) + 1;
  // With every call traced, a thread takes ids a block at a time: a locked add waits for the stores of the
  // record before it. Not for a sink, as roctracer's clients compare the ids of different threads.
  constexpr uint64_t kBlock = 256;
  static GPUTAP_THREAD_LOCAL uint64_t taken = 0;
  static GPUTAP_THREAD_LOCAL uint64_t block_end = 0;
  if (taken == block_end) {
    taken = last.fetch_add(kBlock, std::memory_order_relaxed);
    block_end = taken + kBlock;
  }
  return ++taken;
}

inline uint64_t current_correlation() { return outermost_call != nullptr ? outermost_call->correlation : 0; }

// Set once the collector has run its last round. A static destructor may still launch kernels and wait for
// them, and HIP 5 never shuts the runtime down.
using AfterCall = void (*)();
inline std::atomic<AfterCall> after_call{nullptr};

inline void open_call(OpenCall& call) {
  inject::enter_call(call);
  if (outermost_call == nullptr) outermost_call = &call;
}

inline void close_call(const OpenCall& call, Time end, int32_t result) {
  if (outermost_call == &call) outermost_call = nullptr;
  inject::leave_call(call, end, result);
  if (const AfterCall then = after_call.load(std::memory_order_relaxed);
      then != nullptr && outermost_call == nullptr)
    then();
}

// Where a packet or a copy came from.
struct Origin {
  uint64_t correlation = 0;
  uint32_t thread = 0;
  uint32_t frame = 0;
  bool is_in_graph = false;
  bool is_in_hip_call = false;
};

// For work that this thread is submitting.
inline Origin claim_origin() {
  if (OpenCall* call = outermost_call) {
    if (!std::exchange(call->gave_work, true) && !call->matters) call->frame = inject::current_stack();
    return {call->correlation, inject::this_thread(), call->frame, call->launches_graph,
            call->api == inject::Api::kHip};
  }
  const uint64_t correlation = next_correlation();
  if (inject::RecordSink* const to = inject::record_sink()) to->note_origin(Backend::kHsa, correlation);
  return {correlation, inject::this_thread(), inject::current_stack()};
}

}  // namespace gputap::hsa

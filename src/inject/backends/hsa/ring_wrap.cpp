#include "inject/backends/hsa/ring_wrap.h"

#include "base/system.h"
#include "inject/backends/hsa/profile.h"

namespace gputap::hsa {
namespace {

constexpr uint64_t kMaxWrappingBatch = 256;
// For a place that has been taken and not written, perhaps by this very thread.
constexpr uint64_t kUnwrittenPatience = 5 * kSecond;

Packet& slot_at(const hsa_queue_t* handle, uint64_t index) {
  return static_cast<Packet*>(handle->base_address)[index % handle->size];
}

// Until the runtime has taken the packets before `goal`. Their writer may not have rung the doorbell yet.
void wait_for_runtime(const hsa_queue_t* handle, uint64_t goal) {
  uint64_t deadline = 0;
  for (uint64_t read = 0; (read = runtime.hsa_queue_load_read_index_scacquire(handle)) < goal;) {
    const inject::SystemCallScope scope;
    const uint16_t header = __atomic_load_n(&slot_at(handle, read).header, __ATOMIC_ACQUIRE);
    if ((header & 0xffU) != HSA_PACKET_TYPE_INVALID) {
      deadline = 0;
      runtime.hsa_signal_store_screlease(handle->doorbell_signal, static_cast<hsa_signal_value_t>(read));
      if (runtime.hsa_queue_load_read_index_scacquire(handle) != read) continue;
    } else if (deadline == 0) {
      deadline = clock_ns() + kUnwrittenPatience;
    } else if (clock_ns() > deadline) {
      return;
    }
    sleep_ns(50 * kMicrosecond);
  }
}

// With barriers that wait for nothing, and are not recorded.
void pad(Queue& queue, uint64_t first, uint64_t end) {
  const hsa_queue_t* handle = queue.handle;
  wait_to_wrap(handle, first, end);
  wait_for_runtime(handle, end - handle->size);
  for (uint64_t index = first; index < end; ++index) {
    queue.reservation(index) = {index};
    Packet& slot = slot_at(handle, index);
    slot = {.header = HSA_PACKET_TYPE_INVALID};
    __atomic_store_n(&slot.header, uint16_t{HSA_PACKET_TYPE_BARRIER_AND}, __ATOMIC_RELEASE);
  }
}

}  // namespace

void wait_to_wrap(const hsa_queue_t* handle, uint64_t first, uint64_t end) {
  if (end <= first || end <= kMaxWrappingBatch) return;
  const uint64_t last_wrap = (end - 1) & ~uint64_t{handle->size - 1};
  wait_for_runtime(handle, std::min({last_wrap, end - kMaxWrappingBatch, first}));
}

uint64_t reserve_guarded(Queue& queue, uint64_t count, uint64_t (*add)(const hsa_queue_t*, uint64_t)) {
  const hsa_queue_t* handle = queue.handle;
  if (count <= kMaxWrappingBatch || count > handle->size) [[likely]] {
    const uint64_t first = add(handle, count);
    wait_to_wrap(handle, first, first + count);
    return first;
  }
  // So many would be too many by themselves, so they begin after the end instead of reaching around it.
  while (true) {
    const uint64_t first = runtime.hsa_queue_load_write_index_scacquire(handle);
    const uint64_t end = std::min(first + count, (first / handle->size + 1) * handle->size);
    if (runtime.hsa_queue_cas_write_index_scacq_screl(handle, first, end) != first) continue;
    if (end == first + count) {
      wait_to_wrap(handle, first, end);
      return first;
    }
    pad(queue, first, end);
  }
}

}  // namespace gputap::hsa

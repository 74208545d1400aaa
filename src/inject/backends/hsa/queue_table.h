// The queues whose packets pass through gputap on their way to the device. Any thread.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "inject/backends/hsa/devices.h"
#include "inject/backends/hsa/ring_room.h"
#include "inject/backends/hsa/tracker.h"

namespace gputap::hsa {

struct Queue {
  struct Reservation {
    uint64_t index = UINT64_MAX;
    // Without a correlation where the packet is not to be recorded.
    Origin origin;
    // Held until the packet has been seen.
    Transfer* transfer = nullptr;
  };

  Reservation& reservation(uint64_t index) { return reservations[index & (reservations.size() - 1)]; }

  const hsa_queue_t* handle;
  Lane& lane;
  Device device;
  uint32_t id;
  // Who took each place in the ring. A packet is submitted by whichever thread rings the doorbell next, or by
  // the runtime's own. Places are taken before they are free, so this is twice the ring. The packet's header
  // publishes it.
  std::vector<Reservation> reservations;

  // These are used under the runtime's lock for the queue.
  RingRoom room;
  // The first place of the batch that the runtime is submitting, and the first whose packet is yet to be
  // seen.
  uint64_t batch_index = UINT64_MAX;
  uint64_t next_index = 0;
  bool has_unknown_packets = false;
};

class QueueTable {
 public:
  // Without a lock, for every packet. Null also where another queue has the same slot.
  Queue* find(const hsa_queue_t* handle) {
    const Slot& slot = slot_of(handle);
    return slot.handle.load(std::memory_order_acquire) == handle ? slot.queue : nullptr;
  }

  Queue& add(const hsa_queue_t* handle, const Device& device) {
    const std::lock_guard lock(mutex_);
    std::unique_ptr<Queue>& queue = owned_[handle];
    Lane& lane = tracker().add_lane();
    queue = std::make_unique<Queue>(Queue{handle, lane, device, ++last_id_,
                                          std::vector<Queue::Reservation>(size_t{2} * handle->size),
                                          RingRoom(lane, handle->size)});
    if (Slot& slot = slot_of(handle); slot.handle.load() == nullptr) {
      slot.queue = queue.get();
      slot.handle.store(handle, std::memory_order_release);
    }
    return *queue;
  }

  std::unique_ptr<Queue> remove(const hsa_queue_t* handle) {
    const std::lock_guard lock(mutex_);
    auto removed = owned_.extract(handle);
    if (!removed) return nullptr;
    slot_of(handle).handle.compare_exchange_strong(handle, nullptr);
    return std::move(removed.mapped());
  }

  bool contains(const hsa_queue_t* handle) {
    const std::lock_guard lock(mutex_);
    return owned_.contains(handle);
  }

  // The runtime is shutting down, and takes the queues that are left with it.
  void clear() {
    const std::lock_guard lock(mutex_);
    for (Slot& slot : slots_) slot.handle.store(nullptr);
    owned_.clear();
  }

 private:
  struct Slot {
    std::atomic<const hsa_queue_t*> handle{nullptr};
    Queue* queue = nullptr;
  };

  // The runtime counts its queues' ids up.
  Slot& slot_of(const hsa_queue_t* handle) { return slots_[handle->id % slots_.size()]; }

  std::array<Slot, 1024> slots_;
  std::mutex mutex_;
  std::map<const hsa_queue_t*, std::unique_ptr<Queue>> owned_;
  uint32_t last_id_ = 0;
};

inline QueueTable& queues() { return inject::per_process<QueueTable>(); }

}  // namespace gputap::hsa

// The dispatches that a client of the rocprofiler library has chosen, until it has had their results. Any
// thread.
//
// One thread gives out the results, with no lock held. PAPI reads its counts as soon as the program has
// waited for a kernel, so where a dispatch is counted, the next packet that the program can wait for is held
// back until then. Should the client in turn wait for the program, that ends for good after a while.
#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "inject/backends/hsa/meters.h"
#include "inject/core/ticker.h"
#include "schema/hsa_profiling.h"

namespace gputap::hsa {

inline std::atomic<QueueClient*> queue_client{nullptr};
inline std::atomic<bool> are_packets_wanted{false};

// Cheap enough for every launch.
inline bool is_watching() {
  return are_packets_wanted.load(std::memory_order_relaxed) || has_meters.load(std::memory_order_relaxed);
}

class Watches {
 public:
  struct Ticket {
    // 0 for a packet that is not watched.
    uint64_t number = 0;
    // Null where it is only timed.
    std::shared_ptr<Profile> profile;
  };

  // Asks the client.
  Ticket offer(const PacketInfo& packet, const Device& device);
  // The dispatch has its times, if it has any.
  void finish(uint64_t number, const Dispatch& dispatch);
  // Ends those that will never finish now.
  void abandon(std::optional<uint32_t> queue);

  // The latest counted dispatch of that queue whose results the client has not had, or 0.
  uint64_t latest_awaited(uint32_t queue);
  bool is_awaited(uint32_t queue, uint64_t up_to);
  // After the program has waited for a signal, which may be a counted dispatch's own.
  void follow_wait();
  bool flush();

 private:
  struct Entry {
    Watch watch;
    uint32_t queue = 0;
    std::shared_ptr<Profile> profile;
    bool has_own_signal = false;
    DispatchResult result;
  };

  uint64_t deliver();
  void deliver_first(std::unique_lock<std::mutex>& lock);
  // These need `mutex_`.
  bool is_stuck() const;
  bool is_holding_back();

  std::mutex mutex_;
  std::condition_variable round_ended_;
  uint64_t last_number_ = 0;
  std::map<uint64_t, Entry> running_;
  std::map<uint64_t, Entry> ended_;
  // Queues and numbers.
  std::set<std::pair<uint32_t, uint64_t>> awaited_;
  std::atomic<size_t> own_signals_{0};
  bool has_given_up_ = false;
  uint64_t rounds_begun_ = 0;
  uint64_t rounds_ended_ = 0;
  // When the thread began its present step, or 0 while it rests.
  uint64_t busy_since_ns_ = 0;
  // Never destroyed, since the client's code may not return.
  std::optional<inject::Ticker> thread_;
};

Watches& watches();

}  // namespace gputap::hsa

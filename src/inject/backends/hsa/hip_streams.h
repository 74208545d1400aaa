// Which hardware queue each HIP stream uses, so that its dependencies are numbered as its kernels are.
//
// HIP does not say, and shares a few queues among all streams. But the last packet that a launch, record,
// wait or synchronisation submits is on its stream's queue: those before it may be markers on other streams.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "inject/backends/hsa/calls.h"
#include "inject/core/dependencies.h"

namespace gputap::hsa {

struct StreamKey {
  // NOLINTNEXTLINE(modernize-use-nullptr): Clang 14 takes the 0 of the comparison for a pointer
  auto operator<=>(const StreamKey&) const = default;

  // 0 for the default stream.
  uintptr_t handle = 0;
  // Of the default stream and of a thread's own, which have the same handle on every device.
  uint32_t agent = 0;
  uint32_t thread = 0;
};

// Any thread.
class HipStreams {
 public:
  // HIP gives a launch's stream only at a cost, so launches are read only for a while after each sign of a
  // stream whose queue is not known.
  static bool takes_next_launch() {
    return launches_to_read_.load(std::memory_order_relaxed) > 0 && --launches_to_read_ >= 0;
  }
  static void expect_new_stream() { launches_to_read_ = kLaunchesToRead; }

  void learn(const StreamKey& stream, QueueId queue);
  std::optional<QueueId> queue_of(const StreamKey& stream);
  // A wait for an event that has completed submits nothing. Where it is the first that is seen of its stream,
  // it is written once the queue is known.
  void write_wait(const StreamKey& stream, const inject::EndedCall& call, uint64_t awaited);

  void forget(uintptr_t handle);
  void forget_all();

 private:
  static constexpr int kLaunchesToRead = 4096;
  static constexpr size_t kMaxStreams = size_t{1} << 16;
  static constexpr size_t kMaxHeldWaits = 64;

  struct HeldWait {
    inject::EndedCall call;
    uint64_t awaited = 0;
  };

  struct Stream {
    std::optional<QueueId> queue;
    // The variants for a thread's own stream report it as the default one, which then shows several queues.
    bool is_ambiguous = false;
    std::vector<HeldWait> held_waits;
  };

  // Needs `mutex_`.
  Stream& find_or_add(const StreamKey& stream);

  static inline std::atomic<int> launches_to_read_{kLaunchesToRead};

  std::mutex mutex_;
  std::map<StreamKey, Stream> streams_;
};

void write_stream_wait(const inject::EndedCall& call, uint64_t awaited, QueueId queue);

}  // namespace gputap::hsa

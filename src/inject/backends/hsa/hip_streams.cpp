#include "inject/backends/hsa/hip_streams.h"

#include <utility>

namespace gputap::hsa {

void write_stream_wait(const inject::EndedCall& call, uint64_t awaited, QueueId queue) {
  inject::write_dependency(call, StreamWait{.awaited = awaited, .agent = queue.agent, .queue = queue.queue});
}

HipStreams::Stream& HipStreams::find_or_add(const StreamKey& stream) {
  // Nothing tells when a thread's own stream goes.
  if (streams_.size() >= kMaxStreams) streams_.clear();
  return streams_[stream];
}

void HipStreams::learn(const StreamKey& stream, QueueId queue) {
  std::unique_lock lock(mutex_);
  Stream& known = find_or_add(stream);
  known.is_ambiguous |= stream.handle == 0 && known.queue && known.queue != queue;
  known.queue = queue;
  const std::vector<HeldWait> waits = std::exchange(known.held_waits, {});
  lock.unlock();
  for (const HeldWait& wait : waits) write_stream_wait(wait.call, wait.awaited, queue);
}

std::optional<QueueId> HipStreams::queue_of(const StreamKey& stream) {
  const std::lock_guard lock(mutex_);
  const Stream& known = find_or_add(stream);
  return known.is_ambiguous ? std::nullopt : known.queue;
}

void HipStreams::write_wait(const StreamKey& stream, const inject::EndedCall& call, uint64_t awaited) {
  std::unique_lock lock(mutex_);
  Stream& known = find_or_add(stream);
  if (known.queue && !known.is_ambiguous) {
    const QueueId queue = *known.queue;
    lock.unlock();
    write_stream_wait(call, awaited, queue);
  } else if (!known.queue && known.held_waits.size() < kMaxHeldWaits) {
    known.held_waits.push_back({call, awaited});
    expect_new_stream();
  }
}

void HipStreams::forget(uintptr_t handle) {
  const std::lock_guard lock(mutex_);
  streams_.erase({handle});
}

void HipStreams::forget_all() {
  const std::lock_guard lock(mutex_);
  streams_.clear();
  expect_new_stream();
}

}  // namespace gputap::hsa

// All the streams that the light depth follows.
#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "inject/backends/cuda/light/stream_progress.h"

namespace gputap::cuda::light {

// Any thread.
class Streams {
 public:
  // Null where the driver does not know it. It lasts until this thread's next call. CU_STREAM_LEGACY and
  // CU_STREAM_PER_THREAD are those of the current context.
  Stream* find(CUstream handle);
  // Ahead of a wait for the whole context. Gives the streams that it marked, each with what `mark_tail` gave.
  std::vector<std::pair<std::shared_ptr<Stream>, uint64_t>> mark_all_in(CUcontext context);

  // Rises when a handle may come to mean another stream.
  uint64_t generation() const { return generation_.load(std::memory_order_acquire); }

  // Whether a stream is being captured into a graph.
  bool has_captures() const { return captures_.load(std::memory_order_relaxed) != 0; }
  // Returns once no poll is under way, since asking about a stream would spoil its capture.
  void begin_capture();
  void end_capture();

  // Before the stream is destroyed. Its marks outlive it.
  void close(CUstream handle);
  // Runs a call that may destroy contexts, with no poll beside it. `is_gone` then tells which it did.
  void outlive(const std::function<void()>& call, const std::function<bool(const Context&)>& is_gone);

  // Writes the work that has ended. Says whether any is still open.
  bool poll(StreamProgress::Tail tail);

 private:
  // Only default streams have a context here, and only per-thread ones a thread.
  using Key = std::tuple<CUstream, CUcontext, uint32_t>;

  struct Polled {
    StreamProgress progress;
    Key key;
    bool is_closed = false;
    uint32_t idle_rounds = 0;
  };

  std::shared_ptr<Stream> find_or_add(const Key& key);
  // These need `polling_`.
  void adopt_new();
  bool poll_all(StreamProgress::Tail tail);
  void forget(Polled& polled);

  // Guards these three.
  std::mutex mutex_;
  std::map<Key, std::shared_ptr<Stream>> entries_;
  std::map<CUcontext, std::shared_ptr<Context>> contexts_;
  std::list<Polled> new_;
  std::atomic<uint64_t> generation_{0};
  std::atomic<uint32_t> captures_{0};

  // While it is held, no stream is destroyed and no capture begins. It is taken first.
  std::mutex changing_;
  // The same, and it guards these two. It is taken before `mutex_`.
  std::mutex polling_;
  std::list<Polled> polled_;
  UsualDurations durations_;
};

Streams& streams();

}  // namespace gputap::cuda::light

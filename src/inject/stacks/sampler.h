// Says where a Python thread is while it makes no call: what keeps the GPU waiting, or where it hangs.
#pragma once

#include <atomic>
#include <memory>

#include "inject/core/agent.h"
#include "inject/stacks/frame_tree.h"

namespace gputap::inject {

class WatchedThread {
 public:
  explicit WatchedThread(const std::atomic<uint32_t>* root) : root_(root) {}

  // On the thread itself.
  void note_call(const python::Interpreter* interpreter, uintptr_t thread_state) {
    interpreter_.store(interpreter, std::memory_order_release);
    thread_state_.store(thread_state, std::memory_order_relaxed);
    note_call(now());
  }
  void note_call(Time time) { called_at_.store(time.value, std::memory_order_relaxed); }

  // On the collector thread.
  void sample();

 private:
  const std::atomic<uint32_t>* root_;
  uint32_t thread_ = this_thread();
  std::atomic<const python::Interpreter*> interpreter_{nullptr};
  std::atomic<uintptr_t> thread_state_{0};
  std::atomic<uint64_t> called_at_{0};

  StackPath path_;
  HostSample written_;
  uint32_t repeats_ = 0;
};

// The calling thread is sampled for as long as it keeps the result. One that works for another has a `root`
// from which its stacks hang, and runs Python only now and then.
std::shared_ptr<WatchedThread> watch_thread(const std::atomic<uint32_t>* root);
// In each of the collector's rounds.
void sample_silent_threads();

}  // namespace gputap::inject

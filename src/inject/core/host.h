// Manners for code that runs inside somebody else's process.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <exception>
#include <memory>
#include <utility>

#include "base/per_process.h"

#define GPUTAP_EXPORT extern "C" __attribute__((visibility("default")))
// The agent is loaded at start-up, so its thread-locals need no call to find, and no allocation.
#define GPUTAP_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) constinit thread_local

namespace gputap::inject {

// For code that makes system calls: keeps the host's errno, and lets no cancellation unwind through it.
class SystemCallScope {
 public:
  SystemCallScope() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  SystemCallScope(const SystemCallScope&) = delete;
  SystemCallScope& operator=(const SystemCallScope&) = delete;
  ~SystemCallScope() {
    pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }

 private:
  int errno_ = errno;
  int cancel_state_ = 0;
};

// Adds to the events that this process reports as lost for want of room.
void count_dropped(uint64_t events) noexcept;
// Makes the trace incomplete. Nothing tells how many events it has cost, if any.
void report_failure(const char* what) noexcept;

// Runs `work` and lets no exception out. Running out of memory costs records, not the job.
template <class Work>
void guarded(Work&& work) noexcept {
  try {
    work();
  } catch (const std::exception& error) {
    report_failure(error.what());
  } catch (...) {
    report_failure("an unknown exception");
  }
}

using gputap::per_process;

namespace detail {

template <class T>
struct ThreadInstance {
  [[gnu::noinline, gnu::cold]] static T* make() noexcept {
    static const pthread_key_t key = [] {
      pthread_key_t made{};
      pthread_key_create(&made, [](void*) { delete std::exchange(value, nullptr); });
      return made;
    }();
    value = new (std::nothrow) T;
    pthread_setspecific(key, value);
    return value;
  }

  static inline GPUTAP_THREAD_LOCAL T* value = nullptr;
};

}  // namespace detail

// This thread's one T, or null where there is no memory for it. Unlike a thread_local it outlives the main
// thread's exit handlers, from which vendors are still called.
template <class T>
[[gnu::always_inline]] inline T* per_thread() noexcept {
  T* const value = detail::ThreadInstance<T>::value;
  return value != nullptr ? value : detail::ThreadInstance<T>::make();
}

}  // namespace gputap::inject

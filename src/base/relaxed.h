#pragma once

#include <atomic>

namespace gputap {

// A value that other threads may read at any time, and that orders nothing. Writers that race lose a change.
template <class T>
class Relaxed {
 public:
  Relaxed() = default;

  // NOLINTNEXTLINE(google-explicit-constructor): reads as std::atomic does
  operator T() const { return value_.load(std::memory_order_relaxed); }
  Relaxed& operator=(T value) {
    value_.store(value, std::memory_order_relaxed);
    return *this;
  }
  Relaxed& operator+=(T amount) { return *this = *this + amount; }
  Relaxed& operator-=(T amount) { return *this = *this - amount; }

 private:
  std::atomic<T> value_{};
};

}  // namespace gputap

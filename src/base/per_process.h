// State for code that runs inside somebody else's process, which may fork.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace gputap {

// Each library has its own, and raises it in the child of a fork, while that has one thread.
inline uint32_t fork_generation = 0;

namespace detail {

template <class T>
struct ProcessInstance {
  static inline std::atomic<ProcessInstance*> current{nullptr};

  [[gnu::noinline, gnu::cold]] static T& replace(ProcessInstance* seen) {
    auto fresh = std::make_unique<ProcessInstance>();
    fresh->inherited = seen;
    return current.compare_exchange_strong(seen, fresh.get()) ? fresh.release()->value : seen->value;
  }

  uint32_t generation = fork_generation;
  T value;
  ProcessInstance* inherited = nullptr;  // keeps leak checkers quiet
};

}  // namespace detail

// This process's one T. It is never destroyed, because vendors call back during exit. The child of a fork
// gets a new one: the parent's may be locked by a thread that the child does not have.
template <class T>
[[gnu::always_inline]] inline T& per_process() {
  using Instance = detail::ProcessInstance<T>;
  Instance* const seen = Instance::current.load(std::memory_order_acquire);
  return seen != nullptr && seen->generation == fork_generation ? seen->value : Instance::replace(seen);
}

}  // namespace gputap

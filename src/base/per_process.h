// State for code that runs inside somebody else's process, which may fork.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace gputap {

// Each library has its own, and raises it in the child of a fork, while that has one thread.
inline uint32_t fork_generation = 0;

// This process's one T. It is never destroyed, because vendors call back during exit. The child of a fork
// gets a new one: the parent's may be locked by a thread that the child does not have.
template <class T>
T& per_process() {
  struct Instance {
    uint32_t generation = fork_generation;
    T value;
    Instance* inherited = nullptr;  // keeps leak checkers quiet
  };
  static std::atomic<Instance*> current{nullptr};
  Instance* seen = current.load(std::memory_order_acquire);
  if (seen != nullptr && seen->generation == fork_generation) [[likely]] {
    return seen->value;
  }
  auto fresh = std::make_unique<Instance>();
  fresh->inherited = seen;
  if (current.compare_exchange_strong(seen, fresh.get())) return fresh.release()->value;
  return seen->value;
}

}  // namespace gputap

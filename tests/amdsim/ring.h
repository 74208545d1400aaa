// A hardware queue as its packet processor sees it: a ring in GPU memory, a doorbell, and ways to wait.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

#include "amdsim/device.h"
#include "amdsim/memory.h"

namespace amdsim {

// For words that the runtime's threads use at the same time.
template <class T>
T load_acquire(T& word) {
  return std::atomic_ref(word).load(std::memory_order_acquire);
}
template <class T>
void store_release(T& word, T value) {
  std::atomic_ref(word).store(value, std::memory_order_release);
}

// Thrown out of a wait when the queue is being destroyed.
struct QueueStopped {};

struct Ring {
  static constexpr uint64_t kSilentDoorbell = ~0ull;

  // Doorbells and signals are plain memory, so the only way to wait is to poll.
  template <class Condition>
  void wait_until(Condition is_ready) const {
    for (int pause_us = 5; !is_ready(); pause_us = std::min(pause_us + 5, 500)) {
      if (is_stopping) throw QueueStopped{};
      std::this_thread::sleep_for(std::chrono::microseconds(pause_us));
    }
  }

  void wait_until_ns(uint64_t ns) const {
    wait_until([ns] { return now_ns() >= ns; });
  }

  // Calls `step` with the position of each packet; it returns that of the next. Work that was never announced
  // through the doorbell is never run.
  template <class Step>
  [[noreturn]] void serve(Step step) const {
    for (uint64_t position = 0;;) {
      wait_until([this] { return std::atomic_ref(*doorbell).exchange(kSilentDoorbell) != kSilentDoorbell; });
      const uint64_t end = load_acquire(*gpu_pointer<uint64_t>(write_pointer));
      while (position < end) position = step(position);
    }
  }

  void consume_up_to(uint64_t position) const {
    store_release(*gpu_pointer<uint64_t>(read_pointer), position);
  }

  // As the log shows it. Unlike the driver's id of the queue, it is never used again.
  uint32_t id = 0;
  uint32_t gpu = 0;
  uint64_t base = 0;
  uint64_t bytes = 0;
  uint64_t read_pointer = 0;
  uint64_t write_pointer = 0;
  uint64_t* doorbell = nullptr;
  std::atomic<bool> is_stopping{false};
};

}  // namespace amdsim

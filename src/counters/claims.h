// How profilers and telemetry take turns at an AMD GPU's counters, which the driver lets anyone overwrite.
// They are advisory locks on a folder of sysfs, so they hold between users, and end with their process. GPUs
// are given by their driver's node.
#pragma once

#include <cstdint>
#include <vector>

namespace gputap::counters {

// A profiler's. It waits a moment for a window to close, and then keeps new ones from opening.
class CounterClaim {
 public:
  explicit CounterClaim(std::vector<uint32_t> nodes);
  CounterClaim(const CounterClaim&) = delete;
  CounterClaim& operator=(const CounterClaim&) = delete;
  ~CounterClaim();

 private:
  std::vector<uint32_t> nodes_;
};

// Telemetry's, for some milliseconds. It never waits.
class CounterWindow {
 public:
  explicit CounterWindow(uint32_t node);
  CounterWindow(const CounterWindow&) = delete;
  CounterWindow& operator=(const CounterWindow&) = delete;
  ~CounterWindow();

  // False where another process has a claim or a window.
  bool is_open() const { return is_open_; }

 private:
  uint32_t node_;
  bool is_open_;
};

}  // namespace gputap::counters

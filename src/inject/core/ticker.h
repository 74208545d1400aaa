// A thread for work that the collector's rounds are too slow for. Only counters need one.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

#include "base/system.h"
#include "inject/core/host.h"

namespace gputap::inject {

class Ticker {
 public:
  // `tick` gives the time until its next turn.
  explicit Ticker(std::function<uint64_t()> tick) : tick_(std::move(tick)) {
    const AllSignalsBlocked inherited;
    thread_ = std::thread([this] { run(); });
  }
  Ticker(const Ticker&) = delete;
  Ticker& operator=(const Ticker&) = delete;
  ~Ticker() {
    raise(is_stopping_);
    thread_.join();
  }

  void wake() { raise(is_woken_); }

 private:
  void raise(bool& flag) {
    const std::lock_guard lock(mutex_);
    flag = true;
    changed_.notify_one();
  }

  void run() {
    pthread_setname_np(pthread_self(), "gputap-counters");
    for (bool is_over = false; !is_over;) {
      uint64_t pause_ns = kMillisecond;
      guarded([&] { pause_ns = tick_(); });
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, std::chrono::nanoseconds(pause_ns), [&] { return is_woken_ || is_stopping_; });
      is_woken_ = false;
      is_over = is_stopping_;
    }
  }

  std::function<uint64_t()> tick_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_woken_ = false;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace gputap::inject

// `record --slow-step`: opens a window of full tracing when a light recording's steps slow down.
#pragma once

#include <condition_variable>
#include <deque>
#include <filesystem>
#include <map>
#include <mutex>
#include <thread>

#include "analysis/pace.h"

namespace gputap::cli {

// A thread beside the recorder's. It reads the trace, and asks as `gputap resume` and `pause` would.
class SlowStepWatch {
 public:
  // A step is slow where it takes `factor` times the usual.
  SlowStepWatch(std::filesystem::path trace, double factor);

 private:
  struct History {
    // The median step at each of the latest looks.
    std::deque<uint64_t> medians;
    uint64_t seen_until_ns = 0;
  };

  void run(const std::stop_token& stop);
  // False where the recording is over.
  bool rest(const std::stop_token& stop, uint64_t ns);
  // The duration of a slow step that has ended since the last look, or 0. It tells the user of one.
  // Unless one `is_wanted`, it only learns what is usual.
  uint64_t find_slow_step(bool is_wanted);

  std::filesystem::path trace_;
  double factor_;
  analysis::PaceReader reader_;
  // By pid.
  std::map<uint32_t, History> histories_;
  std::mutex mutex_;
  std::condition_variable_any stopped_;
  std::jthread thread_;
};

}  // namespace gputap::cli

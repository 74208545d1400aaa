#pragma once

#include <cstdio>
#include <utility>

#include "base/system.h"

namespace gputap::cli {

// One line on standard error, for work that takes long enough to wonder about.
class ProgressLine {
 public:
  explicit ProgressLine(const char* doing) : doing_(doing) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  void erase() {
    if (std::exchange(is_shown_, false)) (void)std::fputs("\r\x1b[K", stderr);
  }

  void update(double done) {
    if (!is_terminal_ || clock_ns() < next_ns_) return;
    next_ns_ = clock_ns() + 100 * kMillisecond;
    is_shown_ = true;
    (void)std::fprintf(stderr, "\rgputap: %s, %.0f%%", doing_, 100 * done);
  }

 private:
  const char* doing_;
  bool is_terminal_ = isatty(STDERR_FILENO) != 0;
  bool is_shown_ = false;
  uint64_t next_ns_ = clock_ns() + 300 * kMillisecond;
};

}  // namespace gputap::cli

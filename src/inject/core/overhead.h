// Estimates what recording adds to the program's threads. Timing every call would add to it, so one in
// kSamplePeriod is timed and stands for the others.
#pragma once

#include <cstdint>

#include "inject/core/agent.h"

namespace gputap::inject {

// A prime, so that it does not keep step with a program's loops.
inline constexpr uint32_t kSamplePeriod = 31;

// One thread's, for one kind of event.
struct SampleTurn {
  bool has_come() {
    if (++count < kSamplePeriod) return false;
    count = 0;
    return true;
  }

  uint32_t count = 0;
};

// Any thread. Each is for one sample.
void add_own_time(Time begin, Time end);
// Of a call that gave a CUDA device work. Most of what is added to it lies inside CUPTI and the driver.
void add_launch_call(Time begin, Time end);
void add_observed_operator();

// On the collector thread, in each round. It writes nothing for a process without such calls.
void write_overhead();

class TimedOverhead {
 public:
  explicit TimedOverhead(SampleTurn& turn) : begin_(turn.has_come() ? now() : Time()) {}
  TimedOverhead(const TimedOverhead&) = delete;
  TimedOverhead& operator=(const TimedOverhead&) = delete;
  ~TimedOverhead() {
    if (begin_) add_own_time(begin_, now());
  }

 private:
  Time begin_;
};

}  // namespace gputap::inject

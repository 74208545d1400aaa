// The runtime's system clock, in which it gives all times.
#pragma once

#include <cstdlib>

#include "base/system.h"
#include "inject/backends/hsa/functions.h"

namespace gputap::hsa {

class SystemClock {
 public:
  SystemClock() = default;

  explicit SystemClock(const Functions& functions) {
    uint64_t ticks = 0;
    functions.hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &frequency_);
    const uint64_t before = clock_ns();
    functions.hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &ticks);
    const uint64_t after = clock_ns();
    // It is CLOCK_BOOTTIME itself, except in a time namespace. A measured offset would only add its error.
    const uint64_t ns = to_ns(ticks);
    if (ns + kMillisecond < before || ns > after + kMillisecond)
      offset_ns_ = before + (after - before) / 2 - ns;
  }

  uint64_t to_ns(uint64_t ticks) const {
    return (frequency_ == kSecond || frequency_ == 0 ? ticks : ticks_to_ns(ticks, frequency_)) + offset_ns_;
  }

 private:
  uint64_t frequency_ = kSecond;
  uint64_t offset_ns_ = 0;
};

}  // namespace gputap::hsa

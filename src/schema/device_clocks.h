#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include "schema/wire.h"

namespace gputap::wire {

// Places each device's clock on the host's. Every command bounds the offset from both sides: it was queued
// within its call, and had ended when it was seen. The offset moves only when a bound forces it, so it
// follows drift while commands keep their exact durations and spacing.
class DeviceClocks {
 public:
  // The host times in `sample` are nanoseconds already.
  void observe(const DeviceClock& sample) {
    const auto offset_for = [](Time host, uint64_t device) {
      return static_cast<int64_t>(host.value - device);
    };
    const int64_t least = offset_for(sample.call_begin, sample.queued_ns);
    const int64_t most = std::min(offset_for(sample.call_end, sample.queued_ns),
                                  offset_for(sample.seen_finished, sample.end_ns));
    if (offsets_.size() >= kMaxDevices) offsets_.clear();
    int64_t& offset = offsets_.try_emplace({sample.backend, sample.agent}, least).first->second;
    offset = std::max(least, std::min(offset, most));
  }

  // Absent for a device that has not been observed.
  Time to_host(Backend backend, uint32_t agent, Time device_time) const {
    const auto offset = offsets_.find({backend, agent});
    return offset != offsets_.end() ? Time{device_time.value + static_cast<uint64_t>(offset->second)}
                                    : Time{};
  }

 private:
  static constexpr size_t kMaxDevices = 4096;

  std::map<std::pair<Backend, uint32_t>, int64_t> offsets_;
};

}  // namespace gputap::wire

// What the back ends are to count or inspect just now, for the recorder or for one session. Any thread.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "counters/place.h"
#include "counters/request.h"
#include "inject/core/metadata.h"
#include "schema/records.h"

namespace gputap::inject {

class Counting {
 public:
  explicit Counting(counters::Request request, uint64_t most_dispatches = UINT64_MAX)
      : request_(std::move(request)), chooser_(request_.choice), dispatches_left_(most_dispatches) {}

  const counters::Request& request() const { return request_; }
  bool is_sampling() const { return request_.sample_interval_ns != 0; }
  const counters::Inspecting& inspecting() const { return request_.inspecting; }

  // Null for a device that is not to be counted.
  const std::vector<counters::Wanted>* wanted_on(Backend backend, uint32_t agent) const;
  // Call it once for each dispatch on such a device, or when inspecting on any.
  bool takes(std::string_view symbol, Backend backend, uint32_t agent, uint64_t id);
  // Whether it could take a dispatch of this kernel.
  bool may_take(std::string_view symbol);
  // Says each reason once.
  void explain(const std::string& text);

 private:
  const counters::Request request_;
  std::mutex mutex_;
  counters::Chooser chooser_;
  uint64_t dispatches_left_;
  std::vector<std::string> explained_;
};

namespace detail {
inline std::atomic<bool> is_counting{false};
}

// Cheap enough for every launch.
inline bool is_counting() { return detail::is_counting.load(std::memory_order_relaxed); }
// Null where nothing is counted.
std::shared_ptr<Counting> counting();

// False where something is counted already: the hardware serves one client.
bool start_counting(std::shared_ptr<Counting> what);
void stop_counting();
void start_counting_for_recorder();

// The same thread writes their Dispatch or SampleEnd next.
void write_readings(std::span<const counters::Reading> readings);

}  // namespace gputap::inject

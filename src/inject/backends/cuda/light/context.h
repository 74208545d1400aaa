// What the light depth keeps in one of the driver's contexts: events, the word of its gates, and its clock.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "base/relaxed.h"
#include "schema/field.h"

namespace gputap::cuda::light {

// Absent where the driver does not know the context. Hold OwnCalls.
Maybe32 device_in(CUcontext context);

// Any thread, which holds OwnCalls, unless a function says otherwise.
class Context {
 public:
  explicit Context(CUcontext handle);

  CUcontext handle() const { return handle_; }
  Maybe32 device() const { return device_; }
  bool is_primary() const { return is_primary_; }

  // Null where none can be had.
  CUevent take_event();
  void give_back(CUevent event);
  // Null where gates cannot be had. Not while a stream is captured, which allocating would spoil.
  uint32_t* gate_word();

  // The legacy stream and the blocking ones wait for each other with no call that says so. Each kind counts
  // its work here.
  Relaxed<uint64_t>& work_count(bool is_legacy) { return work_counts_[is_legacy ? 1 : 0]; }

  // These are for the thread that polls.

  // Makes it current for all of `work`, which spares each of the two below that.
  void enter(const std::function<void()>& work);
  // It adds nothing to the stream.
  bool is_idle(CUstream stream);
  // When the event completed, on a clock of the context's own. It takes the event where it has.
  std::optional<int64_t> read(CUevent event);
  // That instant lay between these two of the host's. The offset moves only when a bound forces it.
  void bound_clock(int64_t own_ns, uint64_t earliest_ns, uint64_t latest_ns);
  uint64_t to_host(int64_t own_ns) const { return static_cast<uint64_t>(own_ns + offset_ns_.value_or(0)); }
  // How far apart two events lay that had nothing between them.
  void add_calibration(int64_t ns);
  // By so much, two events lie further apart than the work between them takes: what an empty pair reads, and
  // the handover to the work.
  uint64_t event_cost_ns() const { return event_cost_ns_; }

 private:
  CUcontext handle_;
  Maybe32 device_;
  bool is_primary_ = false;
  std::array<Relaxed<uint64_t>, 2> work_counts_;
  std::mutex mutex_;
  std::vector<CUevent> spare_;
  std::once_flag asked_for_word_;
  uint32_t* gate_word_ = nullptr;

  CUevent reference_ = nullptr;
  int64_t reference_ns_ = 0;
  std::optional<int64_t> offset_ns_;
  std::deque<int64_t> calibrations_;
  // Until it has been measured: by this, gated events read more than CUPTI on an H200.
  uint64_t event_cost_ns_ = 2400;
};

}  // namespace gputap::cuda::light

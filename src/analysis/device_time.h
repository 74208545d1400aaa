// Where the devices' time went: each nanosecond of their spans is booked once, to its cause.
#pragma once

#include <array>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "analysis/cost_table.h"
#include "analysis/recording_debt.h"
#include "base/system.h"
#include "model/activity.h"

namespace gputap::analysis {

// From a launch's return, or from the end of the kernel ahead of it, to its start.
inline constexpr uint64_t kLongestStartDelay = 50 * kMicrosecond;

struct Booking {
  uint32_t process = 0;
  model::StepId step = 0;
  RowId row = 0;
  Amount amount;
};

class DeviceTime {
 public:
  struct Device {
    // Without the gaps in which it may have run work that was launched in a pause.
    uint64_t span_ns() const { return covered_to.back() - first_ns - unrecorded_ns; }

    // Of its first work.
    trace::DeviceKey key;
    uint64_t first_ns = 0;
    uint64_t operations = 0;
    uint64_t busy_ns = 0;
    uint64_t unrecorded_ns = 0;
    // For each kind, how far the union of that and the earlier kinds reaches. 0 before any.
    std::array<uint64_t, model::kActivityKindCount> covered_to{};
    // What last extended each. Later work of an earlier kind takes time away from it.
    std::array<Booking, model::kActivityKindCount> extender{};
    // When the window of its latest work closed.
    uint64_t paused_from = UINT64_MAX;
  };

  // It adds rows to the table, and leaves their amounts to the caller.
  DeviceTime(const model::Model& model, CostTable& table) : model_(model), table_(table) {}

  // In order of begin, for each machine. Gives the work's own time, and the gap before it. They are valid
  // until the next call.
  std::span<const Booking> add(const model::Activity& activity);

  // When the device of the last activity had last been busy before it. 0 before its first.
  uint64_t idle_from() const { return idle_from_; }

  // By the model's identities.
  const std::map<std::string, Device>& devices() const { return devices_; }

 private:
  Device& device_of(const model::Activity& activity);
  void book_work(const model::Activity& activity, Device& device);
  void book_gap(const model::Activity& activity, trace::Interval gap, model::StepId step);
  void book_late_launch(const model::Activity& activity, trace::Interval late, model::StepId step);

  const model::Model& model_;
  CostTable& table_;
  model::HostReaders hosts_{model_};
  RecordingDebt debt_{model_};
  std::map<std::string, Device> devices_;
  std::map<trace::DeviceKey, Device*> by_key_;
  std::vector<Booking> bookings_;
  uint64_t idle_from_ = 0;
};

}  // namespace gputap::analysis

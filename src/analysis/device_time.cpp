#include "analysis/device_time.h"

#include <algorithm>

#include "base/system.h"

namespace gputap::analysis {
namespace {

using model::Activity;
using model::ActivityKind;
using model::Delay;
using trace::Interval;

// Only the moving of pages is recorded. Between two batches the driver takes the next faults.
constexpr uint64_t kLongestFaultHandling = 500 * kMicrosecond;

// A damaged file's times must not overflow the sums.
int64_t signed_ns(uint64_t ns) { return static_cast<int64_t>(std::min<uint64_t>(ns, INT64_MAX >> 8)); }

Cause cause_of(const Activity& activity) {
  const TimeCategory category = activity.kind == ActivityKind::kCompute         ? TimeCategory::kCompute
                                : activity.kind == ActivityKind::kCommunication ? TimeCategory::kCommunication
                                                                                : TimeCategory::kCopies;
  const Detail detail = activity.is_migration  ? Detail::kMigration
                        : activity.is_pageable ? Detail::kPageable
                                               : Detail::kNone;
  return {activity.context, activity.name, category, detail, activity.evidence};
}

Cause cause_of(const Delay& delay) {
  // By DelayKind.
  constexpr std::array kCategories{TimeCategory::kAllocation, TimeCategory::kCodeLoading,
                                   TimeCategory::kLateLaunch, TimeCategory::kHostBusy,
                                   TimeCategory::kOtherRanks, TimeCategory::kSynchronization,
                                   TimeCategory::kCompilation};
  return {delay.context, delay.name, kCategories[static_cast<size_t>(delay.kind)],
          delay.kind == model::DelayKind::kSlowLaunch ? Detail::kSlowLaunch : Detail::kNone, delay.evidence};
}

}  // namespace

DeviceTime::Device& DeviceTime::device_of(const Activity& activity) {
  Device*& device = by_key_[activity.device];
  if (device == nullptr)
    device =
        &devices_
             .try_emplace(model_.identity_of(activity.device), Device{activity.device, activity.time.begin})
             .first->second;
  return *device;
}

std::span<const Booking> DeviceTime::add(const Activity& activity) {
  bookings_.clear();
  Device& device = device_of(activity);
  const trace::Windows& windows = model_.trace().processes()[activity.process()].windows;
  idle_from_ = device.covered_to.back();
  debt_.add(activity, idle_from_);
  if (Interval gap{idle_from_, activity.time.begin}; gap.begin != 0 && gap.begin < gap.end) {
    if (gap.end > device.paused_from || !windows.is_recorded(gap.begin, gap.end)) {
      device.unrecorded_ns += gap.ns();
    } else {
      // The wait for a first step is not of that step.
      if (activity.step != 0 && !model_.follows_step(activity.process(), activity.step)) {
        const uint64_t opened =
            std::clamp(model_.steps(activity.process()).spans[activity.step - 1].begin, gap.begin, gap.end);
        book_gap(activity, {std::exchange(gap.begin, opened), opened}, 0);
      }
      book_gap(activity, gap, activity.step);
    }
  }
  device.paused_from =
      windows.end_of(windows.number_at(activity.call ? activity.call->end_ns : activity.time.begin));
  book_work(activity, device);
  return bookings_;
}

// Communication is exposed where nothing computes, and a copy where there is neither.
void DeviceTime::book_work(const Activity& activity, Device& device) {
  const auto level = static_cast<size_t>(activity.kind);
  uint64_t begin = activity.time.begin;
  if (activity.kind == ActivityKind::kPageFault && device.covered_to[level + 1] > begin &&
      device.covered_to[level] + kLongestFaultHandling >= begin)
    begin = std::min(begin, std::max(device.covered_to[level], device.first_ns));
  int64_t gained_before = 0;
  for (size_t each = level; each < model::kActivityKindCount; ++each) {
    const uint64_t from = std::max(begin, device.covered_to[each]);
    const int64_t gained = signed_ns(std::max(from, activity.time.end) - from);
    device.covered_to[each] = std::max(device.covered_to[each], activity.time.end);
    if (each == level) {
      bookings_.push_back({activity.process(),
                           activity.step,
                           table_.row_of(cause_of(activity)),
                           {1, signed_ns(activity.time.end - activity.own_begin), gained}});
      if (gained != 0) device.extender[each] = bookings_.back();
    } else if (gained != gained_before) {
      bookings_.emplace_back(device.extender[each]).amount = {.exposed_ns = gained - gained_before};
    }
    gained_before = gained;
  }
  ++device.operations;
  device.busy_ns += device.covered_to.back() - std::max(idle_from_, activity.time.begin);
}

void DeviceTime::book_gap(const Activity& activity, Interval gap, model::StepId step) {
  const auto book_until = [&](uint64_t end, const Cause& cause) {
    if (gap.begin >= end) return;
    bookings_.push_back(
        {activity.process(), step, table_.row_of(cause), {.exposed_ns = signed_ns(end - gap.begin)}});
    gap.begin = end;
  };
  if (!activity.call) return book_until(gap.end, {.category = TimeCategory::kUnknown});

  const uint64_t launched = activity.call->end_ns;
  if (launched > idle_from_) {
    const uint64_t late_until = std::clamp(
        launched + kLongestStartDelay >= activity.time.begin ? gap.end : launched, gap.begin, gap.end);
    book_late_launch(activity, {std::exchange(gap.begin, late_until), late_until}, step);
  }
  const model::NameId call = activity.call->name;
  const bool is_held_up = activity.time.begin - gap.begin > kLongestStartDelay;
  if (is_held_up && activity.wait) {
    const model::EventWait& wait = *activity.wait;
    book_until(std::min(gap.end, wait.over_by_ns),
               {activity.call->context, wait.awaited, TimeCategory::kStreamWait, {}, wait.evidence});
  }
  book_until(gap.end, {activity.call->context, call, TimeCategory::kQueue,
                       is_held_up ? Detail::kHeldUp : Detail::kNone});
}

// The time goes to what the host was doing. Where that was only launching, but with no lead because it had
// waited for the device, the wait is to blame. A silence after a wait goes away with either.
void DeviceTime::book_late_launch(const Activity& activity, Interval late, model::StepId step) {
  const auto book = [&](const Cause& cause, const Amount& amount) {
    bookings_.push_back({activity.process(), step, table_.row_of(cause), amount});
  };
  model::HostReader& host = hosts_[activity.process()];
  const auto expose = [&](const Delay& delay, Interval part) {
    book(cause_of(delay), {.exposed_ns = signed_ns(part.ns())});
  };
  const auto hide = [&](const Delay& wait, Interval part) {
    book(cause_of(wait), {.hideable_ns = signed_ns(part.ns())});
  };
  const auto in_silence = [&](const Delay& silence, Interval part) {
    expose(silence, part);
    if (silence.kind == model::DelayKind::kSilence)
      host.lost_leads.divide(part, hide, [](Interval /*rest*/) {});
  };
  const auto launching = [&](Interval part) {
    book({activity.call->context, activity.call->name, TimeCategory::kLateLaunch},
         {.exposed_ns = signed_ns(part.ns())});
  };
  if (const uint64_t added_ns = debt_.pay(late.ns()); added_ns != 0) {
    book({.category = TimeCategory::kRecording}, {.exposed_ns = signed_ns(added_ns)});
    late.end -= added_ns;
  }
  host.compiling.divide(late, expose, [&](Interval in_program) {
    host.slow_calls.divide(in_program, expose, [&](Interval in_no_call) {
      host.silences.divide(in_no_call, in_silence,
                           [&](Interval rest) { host.lost_leads.divide(rest, expose, launching); });
    });
  });
}

}  // namespace gputap::analysis

#pragma once

#include <span>

#include "analysis/device_time.h"

namespace gputap::timeline {

// Calls `visit(row, time)` for each part of the gap that DeviceTime has just booked, which ends at `end`.
void for_each_idle_part(const analysis::CostTable& costs, std::span<const analysis::Booking> bookings,
                        uint64_t end, const auto& visit) {
  const auto idle_ns = [&](const analysis::Booking& booking) {
    return is_idle(costs.rows[booking.row].cause.category)
               ? analysis::at_least_zero(booking.amount.exposed_ns)
               : 0;
  };
  uint64_t time = end;
  for (const analysis::Booking& booking : bookings) time -= idle_ns(booking);
  for (const analysis::Booking& booking : bookings) {
    const uint64_t ns = idle_ns(booking);
    if (ns != 0) visit(booking.row, trace::Interval{time, time + ns});
    time += ns;
  }
}

}  // namespace gputap::timeline

#include "timeline/stretch.h"

#include <fmt/core.h>

#include <map>
#include <stdexcept>

#include "base/text/counts.h"
#include "model/activity_scan.h"
#include "timeline/gaps.h"

namespace gputap::timeline {
namespace {

// By process. The gaps at a stretch's ends are explained by the work on either side of it.
std::map<uint32_t, trace::Interval> reaches_of(const Index& events, trace::Interval time,
                                               std::optional<uint32_t> process) {
  struct Sides {
    std::optional<uint64_t> before;
    std::optional<uint64_t> after;
  };
  std::map<trace::DeviceKey, Sides> devices;
  uint64_t count = 0;
  for (const format::Row& row : events.rows()) {
    const TrackKey& key = events.tracks()[row.track].key;
    if (key.kind != TrackKind::kStream || process.value_or(key.process) != key.process) continue;
    RowReader reader(events, row);
    Sides& sides = devices[key.device()];
    if (const std::optional<Slice> slice = reader.before(time.begin))
      sides.before = std::max(sides.before.value_or(0), slice->end);
    if (const std::optional<Slice> slice = reader.from(time.end))
      sides.after = std::min(sides.after.value_or(UINT64_MAX), slice->begin);
    std::vector<Run> runs;
    reader.draw(time, 2 * kLatestTime, runs);
    for (const Run& run : runs) count += run.count;
  }
  if (count > kMostStretchWork)
    throw std::runtime_error(
        fmt::format("This stretch has {} pieces of work, and the page reads up to {}. Choose a shorter one, "
                    "or give `gputap report` --from and --to.",
                    count_text(count), count_text(kMostStretchWork)));
  std::map<uint32_t, trace::Interval> reaches;
  for (const auto& [device, sides] : devices)
    reaches.try_emplace(std::get<0>(device), time)
        .first->second.widen({sides.before.value_or(time.begin), sides.after.value_or(time.end)});
  return reaches;
}

// Work outside the window only explains the gaps that reach into it.
void book_inside(trace::Interval window, model::Activity activity, analysis::DeviceTime& devices,
                 analysis::CostTable& costs) {
  const auto inside = [&](uint64_t time) { return std::clamp(time, window.begin, window.end); };
  const bool is_inside = activity.time.begin < window.end &&
                         (activity.time.end > window.begin || activity.time.begin >= window.begin);
  if (is_inside) {
    activity.time = {inside(activity.time.begin), inside(activity.time.end)};
    activity.own_begin = inside(activity.own_begin);
  }
  const std::span<const analysis::Booking> bookings = devices.add(activity);
  for_each_idle_part(costs, bookings, activity.time.begin, [&](analysis::RowId row, trace::Interval part) {
    costs.rows[row].all.exposed_ns += static_cast<int64_t>(inside(part.end) - inside(part.begin));
  });
  for (const analysis::Booking& booking : bookings) {
    if (is_inside && !is_idle(costs.rows[booking.row].cause.category))
      costs.rows[booking.row].all.add(booking.amount);
  }
}

}  // namespace

analysis::CostTable stretch_costs(const model::Model& model, const Index& events, trace::Interval time,
                                  std::optional<uint32_t> process) {
  const trace::Trace& trace = model.trace();
  const std::map<uint32_t, trace::Interval> reaches = reaches_of(events, time, process);
  const trace::Interval window = on_axis(trace, time);
  analysis::CostTable costs;
  analysis::DeviceTime devices(model, costs);
  for (const std::vector<uint32_t>& files : model.machines()) {
    trace::Extent extent{trace::kNoTime};
    for (const auto& [owner, reach] : reaches) {
      const uint32_t file = trace.processes()[owner].file;
      if (std::ranges::find(files, file) == files.end()) continue;
      extent.time.widen(on_axis(trace, reach));
      if (std::ranges::find(extent.files, file) == extent.files.end()) extent.files.push_back(file);
    }
    if (extent.files.empty()) continue;
    model::scan_activities(model, extent, [&](std::span<const model::Activity> batch) {
      for (const model::Activity& activity : batch) {
        if (activity.time.begin != 0 && process.value_or(activity.process()) == activity.process())
          book_inside(window, activity, devices, costs);
      }
    });
  }
  return costs;
}

}  // namespace gputap::timeline

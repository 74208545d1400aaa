#include "analysis/pace.h"

#include <algorithm>
#include <map>
#include <set>

#include "analysis/device_time.h"
#include "model/activity_scan.h"
#include "trace/scan.h"

namespace gputap::analysis {
namespace {

constexpr uint64_t kShortestSpan = 4 * kSecond;
constexpr uint64_t kLongestSpan = 512 * kSecond;
// Work that is younger may not have reached the file.
constexpr uint64_t kWritingLag = 250 * kMillisecond;
constexpr size_t kEnoughSteps = 6;
// Under a second to read.
constexpr uint64_t kEnoughRows = 4'000'000;

struct DeviceUse {
  std::set<trace::DeviceKey> devices;
  double busy_ns = 0;
  double communication_ns = 0;
};

double share_within(trace::Interval work, trace::Interval span) {
  return static_cast<double>(work.shared_ns(span)) / static_cast<double>(std::max<uint64_t>(work.ns(), 1));
}

void add_tensor_peaks(const trace::Trace& trace, std::map<uint32_t, Pace>& paces) {
  trace::for_each_row<Allocation>(trace, [&](const Allocation& each) {
    const auto pace =
        each.kind == MemoryKind::kTensor && each.total_bytes ? paces.find(each.process) : paces.end();
    if (pace != paces.end())
      pace->second.tensor_bytes = std::max(pace->second.tensor_bytes.value_or(0), *each.total_bytes);
  });
}

std::map<uint32_t, Pace> paces_in(const trace::Trace& trace, trace::Interval span) {
  const model::Model model(trace);
  CostTable costs;
  DeviceTime time(model, costs);
  StepTimes steps(model);
  std::map<uint32_t, DeviceUse> uses;
  const auto add = [&](const model::Activity& activity) {
    if (activity.time.begin == 0) return;
    uses[activity.process()].devices.insert(activity.device);
    for (const Booking& booking : time.add(activity)) {
      const TimeCategory category = costs.rows[booking.row].cause.category;
      const double ns = static_cast<double>(booking.amount.exposed_ns) * share_within(activity.time, span);
      if (!is_idle(category)) uses[booking.process].busy_ns += ns;
      if (category == TimeCategory::kCommunication) uses[booking.process].communication_ns += ns;
    }
    steps.add(activity, time.idle_from());
  };
  model::scan_activities(
      model, {}, [&](std::span<const model::Activity> batch) { std::ranges::for_each(batch, add); }, {});

  std::map<uint32_t, Pace> paces;
  for (const Device& device : trace.all<Device>()) {
    if (trace.processes()[device.process].end) continue;
    const DeviceUse& use = uses[device.process];
    const auto share = [&](double ns) {
      return std::min(1.0, ns / static_cast<double>(std::max<uint64_t>(span.ns() * use.devices.size(), 1)));
    };
    paces[device.process] = {.who = ProcessRef::of(trace, device.process),
                             .busy_share = share(use.busy_ns),
                             .communication_share = share(use.communication_ns)};
  }
  for (StepLog& log : steps.finish()) {
    if (log.whole.empty() || !paces.contains(log.whole[0].process)) continue;
    Pace& pace = paces[log.whole[0].process];
    pace.median_step_ns = log.median_ns;
    pace.steps = std::move(log.whole);
  }
  add_tensor_peaks(trace, paces);
  return paces;
}

}  // namespace

std::vector<Pace> PaceReader::read(const store::TraceFile& file) {
  const uint64_t now_ns = clock_ns();
  const std::span files(&file, 1);
  const trace::TimeAxis axis(files);
  const uint64_t age = now_ns - std::min(now_ns, axis.begin_ns + kWritingLag);
  if (age < kWritingLag) return {};
  const uint64_t span = std::min(span_ns_, age);
  // A slice may not begin after the trace's end, as it would where the job has long been silent.
  const trace::Trace trace(files, {.from_ns = std::min(age - span, axis.end_ns - axis.begin_ns)});
  std::vector<Pace> paces;
  size_t most_steps = 0;
  for (auto& [process, pace] : paces_in(trace, {axis.begin_ns + age - span, axis.begin_ns + age})) {
    most_steps = std::max(most_steps, pace.steps.size());
    paces.push_back(std::move(pace));
  }
  if (most_steps < kEnoughSteps && span == span_ns_ && 2 * trace.row_count() < kEnoughRows) {
    span_ns_ = std::min(2 * span_ns_, kLongestSpan);
  } else if (most_steps > 3 * kEnoughSteps || trace.row_count() > 2 * kEnoughRows) {
    span_ns_ = std::max(span_ns_ / 2, kShortestSpan);
  }
  return paces;
}

}  // namespace gputap::analysis

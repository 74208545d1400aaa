#include "analysis/step_costs.h"

#include <algorithm>
#include <map>

#include "analysis/device_time.h"
#include "model/activity_scan.h"

namespace gputap::analysis {
namespace {

using Visit = std::function<void(const StepTime&, const RowAmounts&)>;

// `steps` are in order of their reach's begin, and leave no gap in the extent.
void read_stretch(const model::Model& model, CostTable& table, const trace::Extent& extent,
                  std::span<const StepTime> steps, const Visit& visit) {
  using Key = std::pair<uint32_t, model::StepId>;
  std::map<Key, RowAmounts> open;
  std::multimap<uint64_t, const StepTime*> by_end;
  auto next = steps.begin();
  const auto pass_to = [&](uint64_t time) {
    for (; next != steps.end() && next->reach.begin <= time; ++next) {
      open.try_emplace({next->process, next->step});
      by_end.emplace(next->reach.end, &*next);
    }
    for (; !by_end.empty() && (by_end.begin()->first < time || time == UINT64_MAX);
         by_end.erase(by_end.begin())) {
      const StepTime& step = *by_end.begin()->second;
      visit(step, open.extract({step.process, step.step}).mapped());
    }
  };
  DeviceTime devices(model, table);
  const auto add = [&](const model::Activity& activity) {
    pass_to(activity.time.begin);
    for (const Booking& booking : devices.add(activity)) {
      if (const auto step = open.find({booking.process, booking.step}); step != open.end())
        step->second[booking.row].add(booking.amount);
    }
  };
  model::scan_activities(model, extent, [&](std::span<const model::Activity> batch) {
    for (const model::Activity& activity : batch) {
      if (activity.time.begin != 0) add(activity);
    }
  });
  pass_to(UINT64_MAX);
}

}  // namespace

void for_each_step_cost(const model::Model& model, CostTable& table, std::vector<StepTime> steps,
                        const Visit& visit) {
  const trace::Trace& trace = model.trace();
  const std::vector<std::vector<uint32_t>> machines = model.machines();
  std::vector<size_t> machine_of_file(trace.files().size());
  for (size_t machine = 0; machine < machines.size(); ++machine) {
    for (const uint32_t file : machines[machine]) machine_of_file[file] = machine;
  }
  const auto machine_of = [&](const StepTime& step) {
    return machine_of_file[trace.processes()[step.process].file];
  };
  if (trace.row_count(trace::kTableId<StreamWait>) != 0) {
    // Its streams were told to wait when the host was there, which can be long before.
    for (StepTime& step : steps)
      step.reach.begin =
          std::min(step.reach.begin, step.step > 1 ? model.steps(step.process).spans[step.step - 2].end : 0);
  }
  std::ranges::stable_sort(
      steps, {}, [&](const StepTime& step) { return std::pair(machine_of(step), step.reach.begin); });
  for (auto first = steps.begin(); first != steps.end();) {
    trace::Extent extent{first->reach, machines[machine_of(*first)]};
    auto last = first;
    for (; last != steps.end() && machine_of(*last) == machine_of(*first) && last->reach.touches(extent.time);
         ++last)
      extent.time.widen(last->reach);
    read_stretch(model, table, extent, {std::exchange(first, last), last}, visit);
  }
}

}  // namespace gputap::analysis

#include "analysis/gpu_times.h"

#include <algorithm>
#include <map>

namespace gputap::analysis {
namespace {

void add_work(GpuTime& time, const Amount& amount) {
  time.count += at_least_zero(amount.count);
  time.ns += at_least_zero(amount.own_ns);
}

}  // namespace

std::vector<LineCost> line_costs(const model::Model& model, const CostTable& table) {
  std::map<model::PlaceId, std::pair<LineCost, Costliest>> by_line;
  for (const CostRow& row : table.rows) {
    auto& [line, costliest] = by_line[model.stacks().line_of(row.cause.context.stack)];
    add_work(line.work, row.all);
    if (is_idle(row.cause.category)) line.idle_ns += at_least_zero(row.all.exposed_ns);
    costliest.add(row, row.all.own_ns);
  }
  by_line.erase(0);
  std::vector<LineCost> lines;
  lines.reserve(by_line.size());
  for (const auto& [place, line] : by_line)
    lines.emplace_back(line.first).site = model.site(line.second.row->cause.context);
  std::ranges::stable_sort(lines, std::greater(),
                           [](const LineCost& line) { return std::pair(line.work.ns, line.idle_ns); });
  return lines;
}

GpuTimes range_times(const model::Model& model, const CostTable& table) {
  boost::unordered_flat_map<std::pair<model::RangesId, model::RangesId>, Amount> by_ranges;
  for (const CostRow& row : table.rows)
    by_ranges[{row.cause.context.ranges, row.cause.context.captured_ranges}].add(row.all);
  GpuTimes times;
  for (const auto& [ranges, amount] : by_ranges) {
    for (const trace::RangeNameId name :
         model.contexts().open_ranges({.ranges = ranges.first, .captured_ranges = ranges.second}))
      add_work(times[name], amount);
  }
  return times;
}

}  // namespace gputap::analysis

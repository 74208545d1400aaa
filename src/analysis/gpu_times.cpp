#include "analysis/gpu_times.h"

#include <algorithm>
#include <map>

namespace gputap::analysis {
namespace {

void add_work(GpuTime& time, const Amount& amount) {
  time.count += at_least_zero(amount.count);
  time.ns += at_least_zero(amount.own_ns);
}

// By `line_of(stack)`, where that is not 0.
std::vector<std::pair<model::PlaceId, LineCost>> costs_by(const model::Model& model, const CostTable& table,
                                                          const auto& line_of) {
  std::map<model::PlaceId, std::pair<LineCost, Costliest>> by_line;
  for (const CostRow& row : table.rows) {
    auto& [line, costliest] = by_line[line_of(row.cause.context.stack)];
    if (!model.compiled_work().is_autotuning(row.cause.context)) add_work(line.work, row.all);
    if (is_idle(row.cause.category)) line.idle_ns += at_least_zero(row.all.exposed_ns);
    costliest.add(row, row.all.own_ns);
  }
  by_line.erase(0);
  std::vector<std::pair<model::PlaceId, LineCost>> lines;
  lines.reserve(by_line.size());
  for (auto& [place, line] : by_line) {
    line.first.site = model.site(line.second.row->cause.context);
    line.first.site.place = model.stacks().place(place);
    lines.emplace_back(place, std::move(line.first));
  }
  std::ranges::stable_sort(lines, std::greater(), [](const auto& line) {
    return std::pair(line.second.work.ns, line.second.idle_ns);
  });
  return lines;
}

}  // namespace

std::vector<LineCost> line_costs(const model::Model& model, const CostTable& table) {
  const model::Stacks& stacks = model.stacks();
  auto own = costs_by(model, table, [&](model::StackId stack) { return stacks.line_of(stack); });
  std::vector<LineCost> lines;
  uint64_t all_ns = 0;
  for (auto& [place, line] : own) all_ns += lines.emplace_back(std::move(line)).work.ns;
  if (lines.empty() || lines[0].work.ns <= all_ns / 2) return lines;
  const auto beneath = [&](model::StackId stack) {
    return stacks.line_of(stack) == own[0].first ? stacks.library_line_of(stack) : 0;
  };
  for (auto& [place, line] : costs_by(model, table, beneath))
    lines[0].library_lines.push_back(std::move(line));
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

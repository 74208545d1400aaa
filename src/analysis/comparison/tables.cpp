#include "analysis/comparison/tables.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>
#include <utility>

namespace gputap::analysis {
namespace {

using RowName = RunCosts::RowName;

// By function and file, in order.
std::map<std::pair<std::string, std::string>, std::vector<uint32_t>> launching_lines(const RunCosts& run) {
  std::map<std::pair<std::string, std::string>, std::vector<uint32_t>> lines;
  for (const auto& [name, row] : run.rows_of(Dimension::kLine))
    lines[{name.name, name.file}].push_back(name.line);
  return lines;
}

std::string row_title(const RowName& row) {
  if (row.file.empty()) return row.name;
  return row.line == 0 ? fmt::format("{} in {}", row.file, row.name)
                       : fmt::format("{}:{} in {}", row.file, row.line, row.name);
}

RunCosts::Cost cost_of(const RunCosts::Row& row, bool is_by_step) {
  return is_by_step ? row.step : row.whole;
}

std::set<RowName> names_with_time(const Sides& sides, Dimension dimension, bool is_by_step) {
  std::set<RowName> names;
  for (const auto runs : {sides.before, sides.after}) {
    for (const RunCosts& run : runs) {
      for (const auto& [name, row] : run.rows_of(dimension)) {
        if (cost_of(row, is_by_step).ns != 0) names.insert(name);
      }
    }
  }
  return names;
}

Change row_change(const Sides& sides, Dimension dimension, const RowName& name, bool is_by_step,
                  double risk) {
  const auto row_in = [&](const RunCosts& run) {
    const auto found = run.rows_of(dimension).find(name);
    return found != run.rows_of(dimension).end() ? found->second : RunCosts::Row();
  };
  const auto margin = [&](const Noise& noise, const RunCosts& before, const RunCosts& after) {
    // Idle time moves between its causes, so only a change that would show in the whole counts.
    if (dimension == Dimension::kIdle) return is_by_step ? noise.step() : noise.span();
    return is_by_step ? noise.work_in_step(row_in(before), row_in(after), risk)
                      : Noise::work_in_run(row_in(before), row_in(after));
  };
  return sides.change(
      row_title(name), [&](const RunCosts& run) { return cost_of(row_in(run), is_by_step); }, margin, risk);
}

std::vector<Change> change_table(const Sides& sides, Dimension dimension, bool is_by_step) {
  // What only one side knows has not changed.
  const auto lacks_it = [&](const RunCosts& run) { return run.rows_of(dimension).empty(); };
  if ((dimension == Dimension::kOperator || dimension >= Dimension::kPhase) &&
      (std::ranges::any_of(sides.before, lacks_it) || std::ranges::any_of(sides.after, lacks_it)))
    return {};
  const std::set<RowName> names = names_with_time(sides, dimension, is_by_step);
  std::vector<Change> changes;
  changes.reserve(names.size());
  // Among many rows some would stand out by chance, so the confidence is for a whole table.
  for (const RowName& name : names)
    changes.push_back(
        row_change(sides, dimension, name, is_by_step, kRisk / static_cast<double>(names.size())));
  std::ranges::stable_sort(changes, std::greater(), [](const Change& change) {
    return std::pair(change.is_significant(), std::abs(change.delta_ns()));
  });
  return changes;
}

}  // namespace

// An edit moves the lines below it. So where a function has as many launching lines in both, they pair off.
void follow_moved_lines(RunCosts& run, const RunCosts& model) {
  const auto models = launching_lines(model);
  RunCosts::Rows moved;
  for (const auto& [function, own] : launching_lines(run)) {
    const auto match = models.find(function);
    const auto& shown = match != models.end() && match->second.size() == own.size() ? match->second : own;
    for (size_t index = 0; index < own.size(); ++index) {
      moved[{function.first, function.second, shown[index]}] =
          run.rows_of(Dimension::kLine).at({function.first, function.second, own[index]});
    }
  }
  run.rows[static_cast<size_t>(Dimension::kLine)] = std::move(moved);
}

ChangeTables change_tables(const Sides& sides, bool is_by_step) {
  ChangeTables tables;
  for (size_t dimension = 0; dimension < kDimensionCount; ++dimension)
    tables[dimension] = change_table(sides, static_cast<Dimension>(dimension), is_by_step);
  return tables;
}

std::optional<Dimension> main_dimension(const ChangeTables& tables, bool has_other_vendor) {
  std::array<double, kDimensionCount> sizes{};
  // A phase or an outer module holds too much to point at anything.
  for (size_t dimension = 0; dimension < static_cast<size_t>(Dimension::kPhase); ++dimension) {
    if (tables[dimension].empty()) continue;
    const Change& first = tables[dimension][0];
    // Another vendor's kernels have other names.
    const bool is_renamed = has_other_vendor && (first.before_count == 0) != (first.after_count == 0);
    if (first.is_significant() && !is_renamed) sizes[dimension] = std::abs(first.delta_ns());
  }
  const double greatest = std::ranges::max(sizes);
  if (greatest == 0) return std::nullopt;
  return static_cast<Dimension>(
      std::ranges::find_if(sizes, [&](double size) { return 2 * size >= greatest; }) - sizes.begin());
}

}  // namespace gputap::analysis

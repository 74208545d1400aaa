#include "analysis/answers/comparison.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "analysis/answers/findings.h"
#include "analysis/answers/student.h"

namespace gputap::analysis {
namespace {

struct Measure {
  double ns = 0;
  double count = 0;
  Sample sample;
  // Of the step that is being added up.
  double in_step_ns = 0;
};

// A line stays the same one in another checkout, and so goes by its file's name alone.
using LineNames = std::map<uint32_t, std::string>;
using LinesByFunction =
    std::map<std::pair<std::string, std::string>, std::map<uint32_t, std::vector<uint32_t>>>;

LinesByFunction lines_of(const Ledger& ledger) {
  std::set<uint32_t> used;
  for (const Cell& cell : ledger.cells) {
    if (!is_idle(cell.cause.part)) used.insert(ledger.stacks.line_of(cell.cause.context.stack));
  }
  used.erase(0);
  LinesByFunction lines;
  for (const uint32_t number : used) {
    const Place& place = ledger.stacks.place(number);
    lines[{place.file.substr(place.file.rfind('/') + 1), place.function}][place.line.value_or(0)].push_back(
        number);
  }
  return lines;
}

// An edit moves the lines below it. So where a function has as many launching lines as in `other`, they pair
// off in order, under the numbers that they have there.
LineNames name_lines(const LinesByFunction& lines, const LinesByFunction& other) {
  LineNames names;
  for (const auto& [function, own] : lines) {
    const auto match = other.find(function);
    auto shown = (match != other.end() && match->second.size() == own.size() ? match->second : own).begin();
    for (const auto& [line, places] : own) {
      const uint32_t number = shown++->first;
      for (const uint32_t place : places) {
        names[place] = function.first.empty() ? function.second
                       : number == 0          ? fmt::format("{} in {}", function.first, function.second)
                                     : fmt::format("{}:{} in {}", function.first, number, function.second);
      }
    }
  }
  return names;
}

class RunCosts {
 public:
  RunCosts(const Summary& summary, bool is_by_step, const LineNames& lines)
      : ledger_(summary.answers.ledger) {
    const double steps = is_by_step ? static_cast<double>(summary.answers.steps->steady.count()) : 1;
    for (const Cell& cell : ledger_.cells) {
      const Amount amount = is_by_step ? cell.steady() : cell.all;
      for (Measure* measure : measures_of_cell_.emplace_back(find_measures(cell.cause, lines))) {
        measure->ns += cost_of(*measure, cell.cause, amount) / steps;
        measure->count += static_cast<double>(amount.count) / steps;
      }
    }
    overall.ns = static_cast<double>(is_by_step ? summary.answers.steps->steady.total()
                                                : summary.answers.breakdown.total()) /
                 steps;
    if (is_by_step) add_samples(summary.answers.steps->sample);
  }

  // With as many values as there are steps in the sample, also for what never occurs.
  Sample sample_of(const Measure& measure) const {
    return {sampled_steps_, measure.sample.sum, measure.sample.squares};
  }

  Measure overall;
  Measure busy;
  std::array<std::map<std::string, Measure>, kDimensionCount> measures;

 private:
  double cost_of(const Measure& measure, const Cause& cause, const Amount& amount) const {
    return static_cast<double>(is_idle(cause.part) || &measure == &busy ? amount.exposed_ns : amount.own_ns);
  }

  std::vector<Measure*> find_measures(const Cause& cause, const LineNames& lines) {
    const auto in = [&](Dimension dimension, const std::string& name) {
      return &measures[static_cast<size_t>(dimension)][name];
    };
    if (is_idle(cause.part)) return {in(Dimension::kIdle, std::string(title_of(cause.part)))};
    std::vector<Measure*> found{&busy, in(Dimension::kKernel, ledger_.name(cause.name))};
    if (cause.context.operation != 0)
      found.push_back(in(Dimension::kOperator, ledger_.name(cause.context.operation)));
    if (const auto line = lines.find(ledger_.stacks.line_of(cause.context.stack)); line != lines.end())
      found.push_back(in(Dimension::kLine, line->second));
    for (const uint32_t place : distinct_places(cause.context.ranges, ledger_.stacks))
      found.push_back(in(Dimension::kRange, ledger_.stacks.place(place).function));
    return found;
  }

  // Ranks wait for each other, so the same step on all of them is one value and not many.
  void add_samples(const std::vector<StepRecord>& sample) {
    std::map<uint64_t, std::vector<const StepRecord*>> by_number;
    for (const StepRecord& step : sample) by_number[step.number].push_back(&step);
    sampled_steps_ = static_cast<double>(by_number.size());
    for (const auto& [number, steps] : by_number) {
      std::set<Measure*> touched{&overall};
      for (const StepRecord* step : steps) {
        overall.in_step_ns += static_cast<double>(step->duration_ns);
        for (const Booking& booking : step->bookings) {
          for (Measure* measure : measures_of_cell_[booking.cell]) {
            measure->in_step_ns += cost_of(*measure, ledger_.cells[booking.cell].cause, booking.amount);
            touched.insert(measure);
          }
        }
      }
      for (Measure* measure : touched)
        measure->sample.add(std::exchange(measure->in_step_ns, 0) / static_cast<double>(steps.size()));
    }
  }

  const Ledger& ledger_;
  std::vector<std::vector<Measure*>> measures_of_cell_;
  double sampled_steps_ = 0;
};

std::map<std::string, std::string> settings_of(const Summary& summary) {
  std::map<std::string, std::set<std::string>> values;
  size_t devices = 0;
  for (const DeviceSummary& device : summary.devices) {
    if (device.operations == 0) continue;
    ++devices;
    values["device"].insert(device.agent.name);
    values["architecture"].insert(device.agent.architecture);
    values["driver"].insert(device.agent.driver);
    values["back end"].emplace(name_of(device.agent.record.backend));
  }
  values["devices"].insert(std::to_string(devices));
  for (const ProcessSummary& process : summary.processes) {
    for (const auto& [key, value] : process.properties) {
      if (key.ends_with("driver_version")) values["driver"].insert(value);
      if (key.ends_with("runtime_version")) values["runtime"].insert(value);
      if (key == "python.version" || key == "CUDA_LAUNCH_BLOCKING" || key == "CUDA_MODULE_LOADING")
        values[key].insert(value);
    }
  }
  std::map<std::string, std::string> settings;
  for (const auto& [key, all] : values) {
    for (const std::string& value : all)
      settings[key] += (settings[key].empty() || value.empty() ? "" : ", ") + value;
  }
  return settings;
}

// The most telling dimension whose first change is at least half the greatest.
std::optional<Dimension> main_dimension(const Comparison& comparison, bool has_other_vendor) {
  std::array<double, kDimensionCount> sizes{};
  for (size_t dimension = 0; dimension < kDimensionCount; ++dimension) {
    const std::vector<Change>& changes = comparison.changes[dimension];
    if (changes.empty() || !changes[0].is_significant()) continue;
    // The idle time of a single pass is mostly the profiler's, and another vendor's kernels have other names.
    const bool is_telling = static_cast<Dimension>(dimension) == Dimension::kIdle
                                ? changes[0].margin_ns.has_value()
                                : !has_other_vendor || changes[0].before_count * changes[0].after_count != 0;
    if (is_telling) sizes[dimension] = std::abs(changes[0].delta_ns());
  }
  const double greatest = std::ranges::max(sizes);
  if (greatest == 0 || (comparison.is_by_step && !comparison.overall.is_significant())) return std::nullopt;
  return static_cast<Dimension>(
      std::ranges::find_if(sizes, [&](double size) { return 2 * size >= greatest; }) - sizes.begin());
}

}  // namespace

Comparison compare(const Summary& before, const Summary& after) {
  const auto has_steps = [](const Summary& each) {
    return each.answers.steps && each.answers.are_findings_of_steps;
  };
  Comparison comparison{.is_by_step = has_steps(before) && has_steps(after)};
  const LinesByFunction later_lines = lines_of(after.answers.ledger);
  RunCosts first(before, comparison.is_by_step, name_lines(lines_of(before.answers.ledger), later_lines));
  RunCosts second(after, comparison.is_by_step, name_lines(later_lines, later_lines));
  const auto change_of = [&](const std::string& name, const Measure& a, const Measure& b, Welch& welch) {
    return Change{name, a.ns, b.ns, welch.margin(first.sample_of(a), second.sample_of(b)), a.count, b.count};
  };
  Welch single(1 - kConfidence);
  comparison.overall =
      change_of(comparison.is_by_step ? "step" : "span", first.overall, second.overall, single);
  comparison.busy = change_of("busy", first.busy, second.busy, single);

  for (size_t dimension = 0; dimension < kDimensionCount; ++dimension) {
    auto& earlier = first.measures[dimension];
    auto& later = second.measures[dimension];
    for (const auto& [name, measure] : later) earlier.try_emplace(name);
    // Among many rows some would stand out by chance, so the confidence is for a whole table.
    Welch shared((1 - kConfidence) / static_cast<double>(std::max<size_t>(earlier.size(), 1)));
    std::vector<Change>& changes = comparison.changes[dimension];
    for (const auto& [name, measure] : earlier) {
      if (measure.ns != 0 || later[name].ns != 0)
        changes.push_back(change_of(name, measure, later[name], shared));
    }
    std::ranges::stable_sort(changes, std::greater(), [](const Change& change) {
      return std::pair(change.is_significant(), std::abs(change.delta_ns()));
    });
  }

  std::map<std::string, std::string> earlier = settings_of(before);
  std::map<std::string, std::string> later = settings_of(after);
  for (const auto& [name, value] : later) earlier.try_emplace(name);
  for (const auto& [name, value] : earlier) {
    if (value != later[name]) comparison.settings.push_back({name, value, later[name]});
  }
  comparison.main = main_dimension(comparison, earlier["back end"] != later["back end"]);
  return comparison;
}

}  // namespace gputap::analysis

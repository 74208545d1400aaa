#include "analysis/steps.h"

#include <algorithm>
#include <map>

#include "analysis/moments.h"

namespace gputap::analysis {
namespace {

constexpr size_t kListedSlowSteps = 5;
constexpr size_t kListedDifferences = 3;
// A quarter of the least finding's share.
constexpr double kLeastOutlierShare = 0.0125;

void take_out_unsteady(const model::Model& model, const std::vector<StepLog>& logs, CostTable& table) {
  std::vector<StepTime> unsteady;
  for (const StepLog& log : logs) {
    unsteady.insert(unsteady.end(), log.whole.begin(),
                    log.whole.begin() + static_cast<ptrdiff_t>(log.warm_up));
    if (log.partial) unsteady.push_back(*log.partial);
  }
  for_each_step_cost(model, table, std::move(unsteady),
                     [&](const StepTime& /*step*/, const RowAmounts& amounts) {
                       for (const auto& [row, amount] : amounts) table.rows[row].steady.add(amount, -1);
                     });
}

void add_spread(Steps& steps) {
  Moments moments;
  // Distances from it have the same deviation, and squares small enough to keep their precision.
  const auto typical_ns = static_cast<double>(steps.logs[steps.main_log].median_ns);
  for (const StepLog& log : steps.logs) {
    for (const StepTime& step : log.steady()) {
      steps.steady.add(step.duration_ns);
      moments.add(static_cast<double>(step.duration_ns) - typical_ns);
    }
  }
  steps.deviation_ns = moments.deviation(steps.steady.count());
}

// A step that is slow on one rank is slow on all, so they go by number.
struct SlowNumber {
  std::vector<StepTime> steps;
  StepTime slowest;
  double lost_ns = 0;
};

// The slowest first.
std::vector<SlowNumber> slow_numbers(const std::vector<StepLog>& logs) {
  std::map<model::StepId, SlowNumber> by_number;
  for (const StepLog& log : logs) {
    for (const StepTime& step : log.steady()) {
      if (step.duration_ns <= log.slow_above_ns) continue;
      SlowNumber& number = by_number[step.step];
      number.steps.push_back(step);
      number.lost_ns += static_cast<double>(step.duration_ns - log.median_ns);
      if (step.duration_ns > number.slowest.duration_ns) number.slowest = step;
    }
  }
  std::vector<SlowNumber> numbers;
  numbers.reserve(by_number.size());
  for (auto& [step, number] : by_number) numbers.push_back(std::move(number));
  std::ranges::stable_sort(numbers, std::greater(),
                           [](const SlowNumber& number) { return number.slowest.duration_ns; });
  return numbers;
}

std::vector<SlowStep::Difference> differences_of(const model::Model& model, const RowAmounts& amounts,
                                                 const CostTable& table, uint64_t steady_count,
                                                 double excess_ns) {
  // Work goes by its name, and idle time by its line.
  const auto group_of = [&](const Cause& cause) {
    return is_idle(cause.category)
               ? std::tuple(cause.category, 0U, model.stacks().line_of(cause.context.stack))
               : std::tuple(cause.category, cause.name, 0U);
  };
  std::map<std::tuple<TimeCategory, model::NameId, model::PlaceId>, std::pair<int64_t, int64_t>> own_and_all;
  for (const auto& [row, amount] : amounts)
    own_and_all[group_of(table.rows[row].cause)].first += amount.exposed_ns;
  for (const CostRow& row : table.rows) {
    if (const auto found = own_and_all.find(group_of(row.cause)); found != own_and_all.end())
      found->second.second += row.steady.exposed_ns;
  }
  std::vector<SlowStep::Difference> differences;
  for (const auto& [group, ns] : own_and_all) {
    const auto [category, name, line] = group;
    const int64_t extra_ns =
        ns.first - (ns.second - ns.first) / std::max<int64_t>(static_cast<int64_t>(steady_count) - 1, 1);
    // Where ranks share a device, what took the time may be booked to another.
    if (50 * static_cast<double>(extra_ns) > excess_ns)
      differences.push_back(
          {category, std::string(model.names()[name]), model.stacks().place(line), at_least_zero(extra_ns)});
  }
  std::ranges::stable_sort(differences, std::greater(), &SlowStep::Difference::extra_ns);
  differences.resize(std::min(differences.size(), kListedDifferences));
  while (!differences.empty() && 10 * differences.back().extra_ns < differences[0].extra_ns)
    differences.pop_back();
  return differences;
}

void add_slow_steps(const model::Model& model, CostTable& table, Steps& steps) {
  const std::vector<SlowNumber> numbers = slow_numbers(steps.logs);
  std::vector<StepTime> wanted;
  for (size_t place = 0; place < numbers.size(); ++place) {
    const SlowNumber& number = numbers[place];
    if (number.lost_ns >= kLeastOutlierShare * static_cast<double>(steps.steady.total())) {
      wanted.insert(wanted.end(), number.steps.begin(), number.steps.end());
    } else if (place < kListedSlowSteps) {
      wanted.push_back(number.slowest);
    }
  }
  for_each_step_cost(model, table, std::move(wanted), [&](const StepTime& step, const RowAmounts& amounts) {
    steps.outliers.emplace_back(step, amounts);
  });
  for (const SlowNumber& number : std::span(numbers).first(std::min(numbers.size(), kListedSlowSteps))) {
    const StepTime& step = number.slowest;
    const auto costs = std::ranges::find_if(steps.outliers, [&](const auto& each) {
      return each.first.process == step.process && each.first.step == step.step;
    });
    steps.slow.push_back({ProcessRef::of(model.trace(), step.process), step.step, step.duration_ns,
                          differences_of(model, costs->second, table, steps.steady.count(),
                                         number.lost_ns / static_cast<double>(number.steps.size()))});
  }
}

}  // namespace

uint64_t Steps::for_each_step(uint64_t ns) const {
  const double share =
      static_cast<double>(ns) / static_cast<double>(std::max<uint64_t>(breakdown.total(), 1));
  return static_cast<uint64_t>(std::min(share * static_cast<double>(steady.mean()), 0x1p63));
}

Steps summarise_steps(const model::Model& model, std::vector<StepLog> logs, CostTable& table) {
  take_out_unsteady(model, logs, table);
  const auto most = std::ranges::max_element(logs, {}, [](const StepLog& log) { return log.whole.size(); });
  const model::ProcessSteps& rule = model.steps(most->whole[0].process);
  Steps steps{.main_log = static_cast<size_t>(most - logs.begin()),
              .source = rule.source,
              .evidence = rule.evidence,
              .name = rule.name,
              .breakdown = table.breakdown(&CostRow::steady)};
  steps.logs = std::move(logs);
  add_spread(steps);
  for (const CostRow& row : table.rows) {
    if (row.cause.category != TimeCategory::kCompute) continue;
    steps.kernels += at_least_zero(row.steady.count);
    steps.kernel_ns += at_least_zero(row.steady.own_ns);
  }
  add_slow_steps(model, table, steps);
  return steps;
}

}  // namespace gputap::analysis

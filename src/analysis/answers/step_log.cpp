#include "analysis/answers/step_log.h"

#include <algorithm>
#include <cmath>

namespace gputap::analysis {
namespace {

constexpr size_t kMaxOpenSteps = 16;
constexpr size_t kMaxWarmUp = 32;
constexpr size_t kMaxSlowSteps = 5;
constexpr size_t kMaxDifferences = 3;

// How far from the median a step must be to stand out: by `share` of it, and by four deviations of the middle
// half.
double margin_of(const Durations& durations, double share) {
  const auto spread = static_cast<double>(durations.percentile(75) - durations.percentile(25)) / 1.349;
  return std::max(share * static_cast<double>(durations.percentile(50)),
                  durations.count() >= 8 ? 4 * spread : 0);
}

int64_t work_in(const std::vector<Booking>& bookings) {
  int64_t count = 0;
  for (const Booking& booking : bookings) count += booking.amount.count;
  return count;
}

std::vector<SlowStep::Difference> differences_of(const StepRecord& step, const Ledger& ledger,
                                                 uint64_t steps) {
  // Work goes by its name, and idle time by its line.
  const auto group_of = [&](const Cause& cause) {
    return is_idle(cause.part) ? std::tuple(cause.part, 0U, ledger.stacks.line_of(cause.context.stack))
                               : std::tuple(cause.part, cause.name, 0U);
  };
  std::map<std::tuple<Part, uint32_t, uint32_t>, double> extra;
  for (const Booking& booking : step.bookings)
    extra[group_of(ledger.cells[booking.cell].cause)] += static_cast<double>(booking.amount.exposed_ns);
  for (const Cell& cell : ledger.cells) {
    if (const auto found = extra.find(group_of(cell.cause)); found != extra.end())
      found->second -= static_cast<double>(cell.steady().exposed_ns) / static_cast<double>(steps);
  }
  std::vector<SlowStep::Difference> differences;
  for (const auto& [group, ns] : extra) {
    const auto [part, name, line] = group;
    if (ns >= 1)
      differences.push_back({part, ledger.name(name), ledger.stacks.place(line), static_cast<uint64_t>(ns)});
  }
  std::ranges::stable_sort(differences, std::greater(), &SlowStep::Difference::extra_ns);
  differences.resize(std::min(differences.size(), kMaxDifferences));
  while (!differences.empty() && 10 * differences.back().extra_ns < differences[0].extra_ns)
    differences.pop_back();
  return differences;
}

}  // namespace

StepLog::OpenStep& StepLog::open_step(uint32_t step) {
  if (open_.size() >= kMaxOpenSteps && step > open_.back().step) close_oldest();
  const auto found = std::ranges::lower_bound(open_, step, {}, &OpenStep::step);
  // Work that is later still counts toward the oldest step that is open.
  if (found != open_.end() && (found->step == step || open_.size() >= kMaxOpenSteps)) return *found;
  spare_.clear();
  return *open_.insert(found, {step, 0, std::move(spare_)});
}

void StepLog::add_steady(uint64_t duration_ns) {
  // Welford's sum of squares, until the steps are concluded.
  const auto value = static_cast<double>(duration_ns);
  const auto mean = [&] {
    return static_cast<double>(all_.steady.total()) / static_cast<double>(all_.steady.count());
  };
  const double before = all_.steady.count() != 0 ? mean() : value;
  all_.steady.add(duration_ns);
  all_.deviation_ns += (value - before) * (value - mean());
}

void StepLog::keep(StepRecord& step) {
  const auto condensed = [&]() -> const StepRecord& {
    ledger_.condense(step.bookings);
    return step;
  };
  if (head_.size() < std::min(kMaxWarmUp, max_sample_)) return head_.push_back(condensed());
  add_steady(step.duration_ns);
  if (step.number % stride_ == 0) sample_.push_back(condensed());
  if (sample_.size() > max_sample_) {
    stride_ *= 2;
    std::erase_if(sample_, [&](const StepRecord& each) { return each.number % stride_ != 0; });
  }
  if (slowest_.size() < kMaxSlowSteps) return slowest_.push_back(condensed());
  StepRecord& quickest = *std::ranges::min_element(slowest_, {}, &StepRecord::duration_ns);
  if (step.duration_ns > quickest.duration_ns) quickest = condensed();
}

void StepLog::close_oldest() {
  OpenStep& open = open_.front();
  ended_ns_ = std::max(ended_ns_, open.resumed_ns);
  const uint64_t end_ns = std::max(open.end_ns, ended_ns_);
  const bool is_torn = torn_.contains(open.step);
  StepRecord step{durations_.count() + 1, end_ns - std::exchange(ended_ns_, end_ns),
                  std::move(open.bookings)};
  open_.pop_front();
  if (is_torn) return set_aside(step.bookings);
  durations_.add(step.duration_ns);
  if (listed_ns_.size() < kMaxListedSteps) listed_ns_.push_back(step.duration_ns);
  keep(step);
  spare_ = std::move(step.bookings);
}

void StepLog::set_aside(const std::vector<Booking>& bookings) {
  for (const Booking& booking : bookings) ledger_.cells[booking.cell].unsteady.add(booking.amount);
}

uint32_t StepLog::whole_steps_of_pattern() const {
  if (open_.size() < 2) return 0;
  return open_.back().step -
         (work_in(open_.back().bookings) == work_in(open_[open_.size() - 2].bookings) ? 0 : 1);
}

std::vector<StepRecord> StepLog::finish(uint32_t whole_steps) {
  for (; !open_.empty() && open_.back().step > whole_steps; open_.pop_back())
    set_aside(open_.back().bookings);
  while (!open_.empty()) close_oldest();

  const auto median = static_cast<double>(durations_.percentile(50));
  size_t warm_up = 0;
  // The first step has none before it to wait for, so it can also be short.
  for (; warm_up < std::min<size_t>(head_.size(), durations_.count() / 2); ++warm_up) {
    const double excess = static_cast<double>(head_[warm_up].duration_ns) - median;
    if ((warm_up == 0 ? std::abs(excess) : excess) <= margin_of(durations_, 0.2)) break;
    set_aside(head_[warm_up].bookings);
  }
  if (durations_.count() > all_.count) {
    all_.count = durations_.count();
    all_.warm_up = warm_up;
    all_.durations_ns = std::move(listed_ns_);
  }
  const double least_slow = median + margin_of(durations_, 0.1);
  for (StepRecord& step : std::span(head_).subspan(warm_up)) {
    add_steady(step.duration_ns);
    if (static_cast<double>(step.duration_ns) > least_slow) slowest_.push_back(step);
    if (step.number % stride_ == 0) sample_.push_back(std::move(step));
  }
  std::ranges::move(sample_, std::back_inserter(all_.sample));
  std::erase_if(slowest_,
                [&](const StepRecord& step) { return static_cast<double>(step.duration_ns) <= least_slow; });
  return std::move(slowest_);
}

void conclude_steps(Steps& steps, const Ledger& ledger, std::vector<std::pair<Who, StepRecord>> slow) {
  const uint64_t count = steps.steady.count();
  steps.deviation_ns =
      count > 1 ? std::sqrt(std::max(steps.deviation_ns, 0.0) / static_cast<double>(count - 1)) : 0;
  std::ranges::stable_sort(slow, std::greater(), [](const auto& each) { return each.second.duration_ns; });
  for (const auto& [who, step] : slow) {
    // A step that is slow on one rank is slow on all.
    const bool is_repeat = std::ranges::count(steps.slow, step.number, &SlowStep::number) != 0;
    if (steps.slow.size() < kMaxSlowSteps && !is_repeat)
      steps.slow.push_back({who, step.number, step.duration_ns, differences_of(step, ledger, count)});
  }
}

}  // namespace gputap::analysis

#include "analysis/step_times.h"

#include <algorithm>
#include <cmath>

namespace gputap::analysis {
namespace {

constexpr size_t kLeastStepsOfSpread = 8;

// How far from the median a step must be to stand out: by `share` of it, and by four deviations of the middle
// half.
double margin_of(const Durations& durations, double share) {
  const auto spread = static_cast<double>(durations.percentile(75) - durations.percentile(25)) / 1.349;
  return std::max(share * static_cast<double>(durations.percentile(50)),
                  durations.count() >= kLeastStepsOfSpread ? 4 * spread : 0);
}

Durations durations_of(std::span<const StepTime> steps) {
  Durations durations;
  for (const StepTime& step : steps) durations.add(step.duration_ns);
  return durations;
}

void find_warm_up(StepLog& log) {
  // A long warm-up would widen the spread by which it is judged.
  const size_t count = log.whole.size();
  const Durations later =
      durations_of(std::span(log.whole).subspan(count >= 2 * kLeastStepsOfSpread ? count / 2 : 0));
  const auto median = static_cast<double>(later.percentile(50));
  // The first step has none before it to wait for, so it can also be short.
  for (const double margin = margin_of(later, 0.2); log.warm_up < count / 2; ++log.warm_up) {
    const double excess = static_cast<double>(log.whole[log.warm_up].duration_ns) - median;
    if ((log.warm_up == 0 ? std::abs(excess) : excess) <= margin) break;
  }
  const Durations steady = durations_of(log.steady());
  log.median_ns = steady.percentile(50);
  log.slow_above_ns =
      static_cast<uint64_t>(std::min(static_cast<double>(log.median_ns) + margin_of(steady, 0.1), 1e19));
}

// A snapshot, or a window, can have a step's calls without the last of its work.
bool may_end_early(const trace::Trace& trace, uint32_t process) {
  return trace.selection().to_ns != UINT64_MAX || trace.is_running(trace.processes()[process]);
}

}  // namespace

void StepTimes::add(const model::Activity& activity, uint64_t idle_from) {
  ProcessWork& process = processes_[activity.process()];
  if (activity.step == 0) {
    process.outside_end_ns = std::max(process.outside_end_ns, activity.time.end);
    return;
  }
  const std::vector<trace::Interval>& spans = model_.steps(activity.process()).spans;
  if (process.steps.empty()) process.steps.resize(spans.size());
  Work& work = process.steps[activity.step - 1];
  if (work.count++ == 0)
    work.begin_ns =
        std::min(std::max(spans[activity.step - 1].begin, process.outside_end_ns), activity.time.begin);
  work.reach.widen({std::min(idle_from, activity.time.begin), activity.time.end});
}

StepLog StepTimes::log_of(uint32_t process) const {
  const std::vector<Work>& steps = processes_[process].steps;
  StepLog log;
  uint64_t ended_ns = 0;
  bool follows = false;
  for (model::StepId step = 1; step <= steps.size(); ++step) {
    follows = follows && model_.follows_step(process, step);
    const Work& work = steps[step - 1];
    if (work.count == 0) continue;
    const uint64_t begin = std::exchange(follows, true) ? ended_ns : work.begin_ns;
    ended_ns = std::max(work.reach.end, begin);
    log.whole.push_back({process, step, ended_ns - begin, work.reach});
  }
  const auto count_of = [&](size_t from_end) {
    return steps[log.whole[log.whole.size() - from_end].step - 1].count;
  };
  if (log.whole.size() > 1 && may_end_early(model_.trace(), process) && count_of(1) < count_of(2)) {
    log.partial = log.whole.back();
    log.whole.pop_back();
  }
  find_warm_up(log);
  return log;
}

std::vector<StepLog> StepTimes::finish() const {
  std::vector<StepLog> logs;
  for (uint32_t process = 0; process < processes_.size(); ++process) {
    if (processes_[process].steps.empty()) continue;
    logs.push_back(log_of(process));
    // Where a job died early, one step that ran is no sign of what every step pays.
    if (logs.back().whole.size() < 2 && model_.steps(process).evidence == model::Evidence::kInferred)
      logs.pop_back();
  }
  return logs;
}

}  // namespace gputap::analysis

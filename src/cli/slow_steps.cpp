#include "cli/slow_steps.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "base/median.h"
#include "base/text/output/quantities.h"
#include "base/text/output/terminal.h"
#include "record/control.h"

namespace gputap::cli {
namespace {

constexpr uint64_t kShortestLookPeriod = kSecond;
// Looking takes at most a twentieth of a core.
constexpr uint64_t kRestFactor = 20;
constexpr size_t kLeastUsualSteps = 5;
constexpr size_t kKeptMedians = 600;
constexpr uint64_t kShortestWindow = 2 * kSecond;
constexpr uint64_t kStepsInWindow = 3;
// Windows take at most a thirtieth of the time, however often steps are slow.
constexpr uint64_t kCoolingFactor = 30;

void ask_own_recorder(record::Request request) {
  for (const record::RunningRecorder& each : record::RunningRecorder::find_all()) {
    if (each.pid != getpid()) continue;
    each.send(request);
    each.receive();
  }
}

uint64_t middle_of(const std::deque<uint64_t>& values) {
  std::vector<uint64_t> copy(values.begin(), values.end());
  return upper_median(copy);
}

}  // namespace

SlowStepWatch::SlowStepWatch(std::filesystem::path trace, double factor)
    : trace_(std::move(trace)), factor_(factor) {
  const AllSignalsBlocked inherited;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    try {
      run(stop);
    } catch (const std::exception& error) {
      tell(std::string("no longer watching for slow steps: ") + error.what());
    }
  });
}

bool SlowStepWatch::rest(const std::stop_token& stop, uint64_t ns) {
  std::unique_lock lock(mutex_);
  stopped_.wait_for(lock, stop, std::chrono::nanoseconds(ns), [] { return false; });
  return !stop.stop_requested();
}

uint64_t SlowStepWatch::find_slow_step(bool is_wanted) {
  uint64_t slow_ns = 0;
  for (const analysis::Pace& pace : reader_.read(store::TraceFile(trace_))) {
    if (pace.steps.empty()) continue;
    History& history = histories_[pace.who.pid];
    uint64_t longest = 0;
    for (const analysis::StepTime& step : pace.steps) {
      if (step.reach.end > history.seen_until_ns) longest = std::max(longest, step.duration_ns);
    }
    history.seen_until_ns = pace.steps.back().reach.end;
    const uint64_t usual = history.medians.empty() ? UINT64_MAX : middle_of(history.medians);
    if (is_wanted && slow_ns == 0 && static_cast<double>(longest) > factor_ * static_cast<double>(usual)) {
      slow_ns = longest;
      tell(fmt::format("a step of process {} took {}, where {} is usual; tracing in full for a while",
                       pace.who.pid, duration_text(longest), duration_text(usual)));
    }
    if (pace.steps.size() >= kLeastUsualSteps) history.medians.push_back(pace.median_step_ns);
    if (history.medians.size() > kKeptMedians) history.medians.pop_front();
  }
  return slow_ns;
}

void SlowStepWatch::run(const std::stop_token& stop) {
  uint64_t cool_at_ns = 0;
  for (uint64_t period = kShortestLookPeriod; rest(stop, period);) {
    const uint64_t begin = clock_ns();
    const uint64_t slow_ns = find_slow_step(begin >= cool_at_ns);
    period = std::max(kShortestLookPeriod, kRestFactor * (clock_ns() - begin));
    if (slow_ns == 0) continue;
    const uint64_t window = std::clamp(kStepsInWindow * slow_ns, kShortestWindow, 15 * kShortestWindow);
    ask_own_recorder(record::Request::kResume);
    if (!rest(stop, window)) return;
    ask_own_recorder(record::Request::kPause);
    cool_at_ns = clock_ns() + kCoolingFactor * window;
  }
}

}  // namespace gputap::cli

#include "inject/backends/cuda/range_profiler.h"

#include <algorithm>
#include <cmath>

#include "counters/cupti_calls.h"
#include "inject/backends/cuda/cupti_library.h"

namespace gputap::cuda {

std::string chip_name(uint32_t device) {
  GPUTAP_CUPTI(cupti.library, cuptiProfilerInitialize).checked();
  return GPUTAP_CUPTI(cupti.library, cuptiDeviceGetChipName, size_t{device}).checked().pChipName;
}

std::vector<counters::Reading> readings_of(std::span<const counters::Wanted> wanted,
                                           std::span<const double> values) {
  std::vector<counters::Reading> readings;
  for (size_t at = 0; at < std::min(wanted.size(), values.size()); ++at)
    readings.push_back({wanted[at].counter, 0, values[at]});
  return readings;
}

RangeProfiler::Setup::Setup(const std::string& chip) : metrics(cupti.library, chip, false) {}

void RangeProfiler::Setup::plan(std::span<const counters::Wanted> candidates,
                                std::span<const char* const> gauges) {
  wanted.assign(candidates.begin(), candidates.end());
  names = counters::names_of(wanted);
  names.insert(names.end(), gauges.begin(), gauges.end());
  names.push_back("gpu__time_duration.sum");
  schedule = metrics.schedule(names);
}

RangeProfiler::RangeProfiler(CUcontext context, uint32_t device, std::vector<counters::Wanted> wanted)
    : context_(context), whole_(chip_name(device)) {
  // The plan is for the largest chip of the architecture.
  std::erase_if(wanted, [&](const counters::Wanted& each) { return !whole_.metrics.find(each.name); });
  plan_repeats(chip_name(device), wanted);
  whole_.plan(wanted, gauges_);
  if (whole_.schedule.passes == 1) repeat_.reset();
}

RangeProfiler::~RangeProfiler() { disable(); }

void RangeProfiler::enable() {
  profiler_ = GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerEnable, context_).checked().pRangeProfilerObject;
  // This also tells the profiler of the metrics. Without it, initialising an image crashes.
  image_.assign(GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerGetCounterDataSize, profiler_,
                             setup_->names.data(), setup_->names.size(), kMaxKernels, uint32_t{kMaxKernels})
                    .checked()
                    .counterDataSize,
                0);
}

void RangeProfiler::disable() {
  if (profiler_ != nullptr)
    GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerDisable, std::exchange(profiler_, nullptr));
}

void RangeProfiler::plan_repeats(const std::string& chip, std::vector<counters::Wanted> wanted) {
  if (std::erase_if(wanted, [](const auto& each) { return each.event == counters::Wanted::kFollowsWork; }) ==
      0)
    return;
  // The first that is not 0 serves. Kernels of the tensor cores spin on barriers, and so issue more or less.
  for (const char* gauge : {"sm__pipe_tensor_cycles_active.sum", "sm__issue_active.sum"}) {
    if (whole_.metrics.find(gauge)) gauges_.push_back(gauge);
  }
  repeat_.emplace(chip).plan(wanted, gauges_);
  if (repeat_->schedule.passes == 1 && !gauges_.empty()) return;
  repeat_.reset();
  gauges_.clear();
}

bool RangeProfiler::is_repeat(const KernelShape& shape) const {
  return firsts_.contains(shape) && (setup_ != &whole_ || needless_replays_ >= kReplaysOfChange);
}

void RangeProfiler::begin_pass(const KernelShape& first) {
  // CUPTI 13.0 accepts another configuration, and goes on with the passes of its first.
  if (Setup* next = is_repeat(first) ? &*repeat_ : &whole_; std::exchange(setup_, next) != next) disable();
  if (profiler_ == nullptr) enable();
  kernels_.clear();
  const counters::NvidiaMetrics::Schedule& schedule = setup_->schedule;
  GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerCounterDataImageInitialize, profiler_, image_.size(),
               image_.data())
      .checked();
  // Kernel replay begins a pass for each kernel, even where one is all that it needs.
  const auto replay = schedule.passes > 1 ? CUPTI_KernelReplay : CUPTI_UserReplay;
  constexpr uint16_t kLevel = 1;
  GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerSetConfig, profiler_, schedule.image.size(),
               schedule.image.data(), image_.size(), image_.data(), CUPTI_AutoRange, replay, kMaxKernels,
               kLevel, kLevel, size_t{0}, kLevel)
      .checked();
  GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerStart, profiler_).checked();
}

bool RangeProfiler::fits(const KernelShape& shape) const {
  return kernels_.size() < kMaxKernels && is_repeat(shape) == (setup_ != &whole_);
}

void RangeProfiler::add(const KernelShape& shape) {
  needless_replays_ = firsts_.contains(shape) ? needless_replays_ + 1 : 0;
  kernels_.push_back(repeat_ ? &firsts_[shape] : nullptr);
}

std::vector<RangeProfiler::Result> RangeProfiler::end_pass() {
  GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerStop, profiler_).checked();
  GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerDecodeData, profiler_).checked();
  const size_t ranges =
      GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerGetCounterDataInfo, image_.data(), image_.size())
          .checked()
          .numTotalRanges;
  // Ranges are known only by their order.
  std::vector<Result> results(kernels_.size());
  for (size_t range = 0; ranges == results.size() && range < ranges; ++range) {
    const std::vector<double> values = setup_->metrics.evaluate(image_, range, setup_->names);
    if (values.empty() || !(values.back() > 0)) continue;
    results[range] = {readings_of(setup_->wanted, values),
                      static_cast<uint64_t>(std::llround(values.back()))};
    if (setup_ != &whole_) {
      complete(*kernels_[range], values, results[range]);
    } else if (repeat_) {
      learn(*kernels_[range], values);
    }
  }
  if (setup_ == &whole_ && std::ranges::count(results, 0, &Result::duration_ns) != 0)
    std::erase_if(firsts_, [](const auto& each) { return each.second.operations.empty(); });
  return results;
}

void RangeProfiler::learn(FirstLaunch& first, std::span<const double> values) const {
  first = {};
  for (size_t at = 0; at < whole_.wanted.size(); ++at) {
    if (whole_.wanted[at].event == counters::Wanted::kFollowsWork)
      first.operations.push_back({whole_.wanted[at].counter, 0, values[at]});
  }
  const std::span<const double> gauges = values.subspan(whole_.wanted.size(), gauges_.size());
  while (first.gauge + 1 < gauges.size() && gauges[first.gauge] == 0) ++first.gauge;
  first.work = gauges[first.gauge];
}

void RangeProfiler::complete(const FirstLaunch& first, std::span<const double> values, Result& result) const {
  // An instruction is now and then issued again, so equal work does not read quite the same.
  constexpr double kSameWork = 0.005;
  const double ratio = values[repeat_->wanted.size() + first.gauge] / first.work;
  for (counters::Reading reading : first.operations) {
    if (!(std::abs(ratio - 1) <= kSameWork)) reading.value = std::round(reading.value * ratio);
    result.readings.push_back(reading);
  }
}

}  // namespace gputap::cuda

#include "inject/backends/cuda/range_profiler.h"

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

RangeProfiler::RangeProfiler(CUcontext context, uint32_t device, std::vector<counters::Wanted> wanted)
    : context_(context), wanted_(std::move(wanted)), metrics_(cupti.library, chip_name(device), false) {
  // The plan is for the largest chip of the architecture.
  std::erase_if(wanted_, [&](const counters::Wanted& each) { return !metrics_.find(each.name); });
  names_ = counters::names_of(wanted_);
  names_.push_back("gpu__time_duration.sum");
  schedule_ = metrics_.schedule(names_);
  profiler_ = GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerEnable, context).checked().pRangeProfilerObject;
}

RangeProfiler::~RangeProfiler() { GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerDisable, profiler_); }

void RangeProfiler::begin_pass() {
  if (image_.empty()) {
    image_.resize(GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerGetCounterDataSize, profiler_, names_.data(),
                               names_.size(), kMaxKernels, uint32_t{kMaxKernels})
                      .checked()
                      .counterDataSize);
  }
  GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerCounterDataImageInitialize, profiler_, image_.size(),
               image_.data())
      .checked();
  // Kernel replay begins a pass for each kernel, even where one is all that it needs.
  const auto replay = schedule_.passes > 1 ? CUPTI_KernelReplay : CUPTI_UserReplay;
  constexpr uint16_t kLevel = 1;
  GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerSetConfig, profiler_, schedule_.image.size(),
               schedule_.image.data(), image_.size(), image_.data(), CUPTI_AutoRange, replay, kMaxKernels,
               kLevel, kLevel, size_t{0}, kLevel)
      .checked();
  GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerStart, profiler_).checked();
}

std::vector<RangeProfiler::Result> RangeProfiler::end_pass() {
  GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerStop, profiler_).checked();
  GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerDecodeData, profiler_).checked();
  const size_t ranges =
      GPUTAP_CUPTI(cupti.library, cuptiRangeProfilerGetCounterDataInfo, image_.data(), image_.size())
          .checked()
          .numTotalRanges;
  std::vector<Result> results(ranges);
  for (size_t range = 0; range < ranges; ++range) {
    const std::vector<double> values = metrics_.evaluate(image_, range, names_);
    if (!values.empty() && values.back() > 0)
      results[range] = {readings_of(wanted_, values), static_cast<uint64_t>(std::llround(values.back()))};
  }
  return results;
}

}  // namespace gputap::cuda

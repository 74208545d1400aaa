#include "inject/backends/cuda/sampler.h"

#include <algorithm>
#include <cmath>

#include "base/system.h"
#include "counters/cupti_calls.h"
#include "inject/backends/cuda/cupti_library.h"
#include "inject/backends/cuda/range_profiler.h"
#include "inject/core/agent.h"
#include "inject/core/counting.h"

namespace gputap::cuda {

Sampler::Sampler(uint32_t device, std::vector<counters::Wanted> wanted)
    : device_(device),
      chip_(chip_name(device)),
      wanted_(std::move(wanted)),
      metrics_(cupti.library, chip_, true) {
  std::erase_if(wanted_, [&](const counters::Wanted& each) { return !metrics_.find(each.name); });
  names_ = counters::names_of(wanted_);
  sampler_ = GPUTAP_CUPTI(cupti.library, cuptiPmSamplingEnable, size_t{device}).checked().pPmSamplingObject;
}

Sampler::~Sampler() { GPUTAP_CUPTI(cupti.library, cuptiPmSamplingDisable, sampler_); }

void Sampler::start(uint64_t interval_ns) {
  constexpr size_t kHardwareBytes = size_t{64} << 20;
  constexpr uint64_t kLongestSkippedSample = 100 * kMillisecond;
  // A sample takes tens of KiB in the image, which must hold all that come between two polls.
  constexpr uint64_t kImageSpan = 400 * kMillisecond;
  schedule_ = metrics_.schedule(names_);
  // Turing and GA100 count only cycles of a clock near 1 GHz. Each sample has its true times all the same.
  const auto trigger = chip_.starts_with("TU") || chip_ == "GA100"
                           ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL
                           : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL;
  GPUTAP_CUPTI(cupti.library, cuptiPmSamplingSetConfig, sampler_, schedule_.image.size(),
               schedule_.image.data(), kHardwareBytes, interval_ns, trigger)
      .checked();
  const auto capacity = static_cast<uint32_t>(std::max<uint64_t>(256, kImageSpan / interval_ns));
  image_.resize(GPUTAP_CUPTI(cupti.library, cuptiPmSamplingGetCounterDataSize, sampler_, names_.data(),
                             names_.size(), capacity)
                    .checked()
                    .counterDataSize);
  clear_image();
  last_end_ = inject::now().value;
  GPUTAP_CUPTI(cupti.library, cuptiPmSamplingStart, sampler_).checked();
  // Each unit counts from when it was set up, so the first sample holds some 15 ms more than it says.
  skips_first_ = interval_ns <= kLongestSkippedSample;
  if (skips_first_) sleep_ns(interval_ns + kMillisecond);
}

void Sampler::clear_image() {
  GPUTAP_CUPTI(cupti.library, cuptiPmSamplingCounterDataImageInitialize, sampler_, image_.size(),
               image_.data())
      .checked();
  written_ = 0;
}

void Sampler::write(size_t sample) {
  std::vector<double> values = metrics_.evaluate(image_, sample, names_);
  if (sample < torn_.size()) mend(values, torn_[sample]);
  // Its times are on the clock that CUPTI was given.
  const auto times = GPUTAP_CUPTI(cupti.library, cuptiPmSamplingCounterDataGetSampleInfo, sampler_,
                                  image_.data(), image_.size(), sample)
                         .checked();
  const uint64_t last_end = std::exchange(last_end_, times.endTimestamp);
  // The first claims to reach back to before the start.
  const bool is_first = std::exchange(is_first_, false);
  const uint64_t begin = is_first ? last_end : times.startTimestamp;
  if (times.endTimestamp <= begin || (is_first && skips_first_)) return;
  const uint64_t length = times.endTimestamp - begin;
  if (begin > last_end)
    inject::report_loss(LossCause::kSamplesOverflowed, (begin - last_end + length / 2) / length);
  inject::write_readings(readings_of(wanted_, values));
  if (inject::Writer out; out)
    out.write(wire::SampleEnd{{begin}, {times.endTimestamp}, device_, Backend::kCuda});
}

void Sampler::poll() {
  const auto decoded =
      GPUTAP_CUPTI(cupti.library, cuptiPmSamplingDecodeData, sampler_, image_.data(), image_.size());
  // What an overflow has cost shows as a gap.
  if (decoded->overflow == 0) decoded.checked();
  const auto held =
      GPUTAP_CUPTI(cupti.library, cuptiPmSamplingGetCounterDataInfo, image_.data(), image_.size()).checked();
  while (written_ < std::min(held.numCompletedSamples, held.numTotalSamples)) write(written_++);
  const bool is_between_samples = held.numPopulatedSamples == held.numCompletedSamples;
  if (held.numPopulatedSamples < held.numTotalSamples / (is_between_samples ? 4 : 2)) return;
  torn_.clear();
  for (size_t sample = written_; sample < std::min(held.numPopulatedSamples, held.numTotalSamples); ++sample)
    torn_.push_back(metrics_.evaluate(image_, sample, names_));
  clear_image();
}

// Each unit's counts come apart, so one part can have the cycles of two SMs and the work of all.
void Sampler::mend(std::vector<double>& values, std::span<const double> earlier) const {
  for (size_t at = 0; at < values.size(); ++at) {
    const std::string& name = wanted_[at].name;
    const bool is_total = name.find(".sum") != std::string::npos && counters::adds_up(name);
    values[at] = is_total && at < earlier.size() ? values[at] + earlier[at] : NAN;
  }
}

void Sampler::stop() {
  GPUTAP_CUPTI(cupti.library, cuptiPmSamplingStop, sampler_).checked();
  poll();
}

}  // namespace gputap::cuda

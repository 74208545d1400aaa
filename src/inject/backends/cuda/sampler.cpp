#include "inject/backends/cuda/sampler.h"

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
}

void Sampler::clear_image() {
  GPUTAP_CUPTI(cupti.library, cuptiPmSamplingCounterDataImageInitialize, sampler_, image_.size(),
               image_.data())
      .checked();
  written_ = 0;
}

void Sampler::write(size_t sample) {
  // Its times are on the clock that CUPTI was given.
  const auto times = GPUTAP_CUPTI(cupti.library, cuptiPmSamplingCounterDataGetSampleInfo, sampler_,
                                  image_.data(), image_.size(), sample)
                         .checked();
  const uint64_t last_end = std::exchange(last_end_, times.endTimestamp);
  // The first claims to reach back to before the start.
  const uint64_t begin = std::exchange(is_first_, false) ? last_end : times.startTimestamp;
  if (times.endTimestamp <= begin) return;
  const uint64_t length = times.endTimestamp - begin;
  if (begin > last_end)
    inject::report_loss(LossCause::kSamplesOverflowed, (begin - last_end + length / 2) / length);
  inject::write_readings(readings_of(wanted_, metrics_.evaluate(image_, sample, names_)));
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
  // Clearing would spoil a sample that is only partly decoded.
  const bool is_between_samples = held.numPopulatedSamples == held.numCompletedSamples;
  if (held.numPopulatedSamples >= held.numTotalSamples / (is_between_samples ? 4 : 2)) clear_image();
}

void Sampler::stop() {
  GPUTAP_CUPTI(cupti.library, cuptiPmSamplingStop, sampler_).checked();
  poll();
}

}  // namespace gputap::cuda

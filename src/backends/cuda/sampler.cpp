#include "backends/cuda/sampler.h"

#include "agent/agent.h"
#include "agent/counting.h"
#include "backends/cuda/cupti_library.h"
#include "backends/cuda/range_profiler.h"
#include "counters/cupti_calls.h"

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
  constexpr uint32_t kSamplesAtOnce = 256;
  const counters::NvidiaMetrics::Schedule schedule = metrics_.schedule(names_);
  // Turing and GA100 count only cycles of a clock near 1 GHz. Each sample has its true times all the same.
  const auto trigger = chip_.starts_with("TU") || chip_ == "GA100"
                           ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL
                           : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL;
  GPUTAP_CUPTI(cupti.library, cuptiPmSamplingSetConfig, sampler_, schedule.image.size(),
               schedule.image.data(), kHardwareBytes, interval_ns, trigger)
      .checked();
  image_.resize(GPUTAP_CUPTI(cupti.library, cuptiPmSamplingGetCounterDataSize, sampler_, names_.data(),
                             names_.size(), kSamplesAtOnce)
                    .checked()
                    .counterDataSize);
  GPUTAP_CUPTI(cupti.library, cuptiPmSamplingStart, sampler_).checked();
}

void Sampler::poll() {
  for (bool has_more = true; has_more;) {
    GPUTAP_CUPTI(cupti.library, cuptiPmSamplingCounterDataImageInitialize, sampler_, image_.size(),
                 image_.data())
        .checked();
    const auto decoded =
        GPUTAP_CUPTI(cupti.library, cuptiPmSamplingDecodeData, sampler_, image_.data(), image_.size());
    // It does not say how many.
    if (decoded->overflow != 0) agent::report_loss(LossCause::kSamplesOverflowed, 1);
    has_more = decoded.checked().decodeStopReason == CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL;
    const size_t count =
        GPUTAP_CUPTI(cupti.library, cuptiPmSamplingGetCounterDataInfo, image_.data(), image_.size())
            .checked()
            .numCompletedSamples;
    for (size_t sample = 0; sample < count; ++sample) {
      // The first reaches back to before the start.
      if (!std::exchange(has_seen_first_, true)) continue;
      // Its times are on the clock that CUPTI was given.
      const auto times = GPUTAP_CUPTI(cupti.library, cuptiPmSamplingCounterDataGetSampleInfo, sampler_,
                                      image_.data(), image_.size(), sample)
                             .checked();
      agent::write_readings(readings_of(wanted_, metrics_.evaluate(image_, sample, names_)));
      if (agent::Writer out; out)
        out.write(wire::SampleEnd{{times.startTimestamp}, {times.endTimestamp}, device_, Backend::kCuda});
    }
  }
}

void Sampler::stop() {
  GPUTAP_CUPTI(cupti.library, cuptiPmSamplingStop, sampler_).checked();
  poll();
}

}  // namespace gputap::cuda

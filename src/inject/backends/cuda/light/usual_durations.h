// How long work with each key takes, by its latest samples. For one thread.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <utility>

#include "inject/backends/cuda/light/placement.h"

namespace gputap::cuda::light {

class UsualDurations {
 public:
  // The sample stands for that many launches. Gives the new usual duration.
  uint64_t add(uint64_t key, uint64_t ns, uint32_t launches) {
    Samples& samples = samples_of(key);
    samples.evidence.add(samples.usual_ns != 0 && is_overrun(ns, samples.usual_ns), launches);
    samples.latest[samples.count++ % samples.latest.size()] = {static_cast<float>(ns),
                                                               static_cast<float>(launches)};
    return samples.usual_ns = mean_of(samples);
  }

  // It was in a stretch that was overrun. Says whether more samples could clear it of that.
  bool suspect(uint64_t key) {
    Evidence& evidence = samples_of(key).evidence;
    ++evidence.overruns;
    return !evidence.is_steady() && evidence.long_samples < 0.5F;
  }

  struct Usual {
    // 0 where none was timed.
    uint64_t ns = 0;
    bool is_steady = false;
  };
  Usual of(uint64_t key) const {
    for (const auto* all : {&newer_, &older_}) {
      if (const auto found = all->find(key); found != all->end())
        return {found->second.usual_ns, found->second.evidence.is_steady()};
    }
    return {};
  }

 private:
  static constexpr size_t kKeptKeys = size_t{1} << 14;
  // Of the median. One that was held up, as by another process, must not lengthen all of its like.
  static constexpr float kMostCounted = 2;

  struct Sample {
    float ns = 0;
    float weight = 0;
  };
  // Of late.
  struct Evidence {
    void add(bool is_long, uint32_t stands_for) {
      constexpr float kFading = 255.0F / 256;
      overruns *= kFading;
      launches = kFading * launches + static_cast<float>(stands_for);
      samples = kFading * samples + 1;
      long_samples = kFading * long_samples + (is_long ? 1.0F : 0);
    }
    // Had one of its launches caused each overrun, far more of its samples would have been long. Where three
    // are expected, none comes once in 20 times.
    bool is_steady() const { return overruns * samples > 3 * (1 + long_samples) * launches; }

    float overruns = 0;
    float launches = 0;
    float samples = 0;
    float long_samples = 0;
  };
  struct Samples {
    Evidence evidence;
    std::array<Sample, 12> latest{};
    uint64_t count = 0;
    uint64_t usual_ns = 0;
  };

  Samples& samples_of(uint64_t key) {
    if (newer_.size() >= kKeptKeys) older_ = std::exchange(newer_, {});
    const auto old = older_.find(key);
    return newer_.try_emplace(key, old != older_.end() ? old->second : Samples()).first->second;
  }

  static uint64_t mean_of(Samples samples) {
    const std::span all =
        std::span(samples.latest).first(std::min<size_t>(samples.count, samples.latest.size()));
    std::ranges::sort(all, {}, &Sample::ns);
    const float most = kMostCounted * all[(all.size() - 1) / 2].ns;
    double sum = 0;
    double weights = 0;
    for (const auto& [ns, weight] : all) {
      sum += double{std::min(ns, most)} * weight;
      weights += weight;
    }
    return static_cast<uint64_t>(sum / weights);
  }

  std::unordered_map<uint64_t, Samples> newer_;
  std::unordered_map<uint64_t, Samples> older_;
};

}  // namespace gputap::cuda::light

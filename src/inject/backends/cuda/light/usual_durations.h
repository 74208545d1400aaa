// How long work with each key takes, by its latest samples. For one thread.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <utility>

namespace gputap::cuda::light {

class UsualDurations {
 public:
  // The sample stands for that many launches. Gives the new usual duration.
  uint64_t add(uint64_t key, uint64_t ns, uint32_t launches) {
    if (newer_.size() >= kKeptKeys) older_ = std::exchange(newer_, {});
    const auto old = older_.find(key);
    Samples& samples = newer_.try_emplace(key, old != older_.end() ? old->second : Samples()).first->second;
    samples.latest[samples.count++ % samples.latest.size()] = {static_cast<float>(ns),
                                                               static_cast<float>(launches)};
    return samples.usual_ns = mean_of(samples);
  }

  // 0 where none was timed.
  uint64_t of(uint64_t key) const {
    for (const auto* all : {&newer_, &older_}) {
      if (const auto found = all->find(key); found != all->end()) return found->second.usual_ns;
    }
    return 0;
  }

 private:
  static constexpr size_t kKeptKeys = size_t{1} << 14;
  // Of the median. One that was held up, as by another process, must not lengthen all of its like.
  static constexpr float kMostCounted = 2;

  struct Sample {
    float ns = 0;
    float weight = 0;
  };
  struct Samples {
    std::array<Sample, 12> latest{};
    uint64_t count = 0;
    uint64_t usual_ns = 0;
  };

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

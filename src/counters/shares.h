// Which of the counters go to which dispatch: rocprofv3's NAME:device=N, and its groups that take turns.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "counters/choice.h"
#include "counters/plan.h"

namespace gputap::counters {

struct Rotation {
  // How many of the names each group has. Empty where all are one.
  std::vector<size_t> group_sizes;
  // The dispatches of one turn.
  uint64_t interval = 1;
};

class Shares {
 public:
  // Every dispatch gets every counter.
  Shares() = default;
  // `gpus` are those at hand. Throws UsageError.
  Shares(std::span<const std::string> names, const Rotation& rotation, std::span<const uint32_t> gpus);

  // What to plan, without the devices.
  const std::vector<std::string>& names() const { return names_; }
  // Those for a GPU that is not at hand.
  const std::vector<std::string>& left_out() const { return left_out_; }
  // Empty where some counter is for all.
  Ranges gpus() const;

  // `metric` is of a plan for `names`, and `turn` counts the GPU's counted dispatches from 0.
  bool has(const Metric& metric, uint32_t gpu, uint64_t turn) const;

 private:
  struct Share {
    std::optional<uint32_t> gpu;
    size_t group = 0;
  };

  std::vector<std::string> names_;
  // One for each of those.
  std::vector<Share> shares_;
  std::vector<std::string> left_out_;
  uint64_t interval_ = 1;
};

}  // namespace gputap::counters

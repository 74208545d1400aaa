// The plans for all the GPUs at hand.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "counters/plan.h"
#include "counters/shares.h"

namespace gputap::counters {

class Plans {
 public:
  // Throws UsageError for a name that none of the architectures has, and where nothing is left to collect.
  Plans(const std::set<std::string>& architectures, std::span<const std::string> names,
        const Sources& sources, Shares shares = {});

  // Null for an architecture that has none.
  const Plan* find(std::string_view architecture) const;
  const std::map<std::string, Plan, std::less<>>& all() const { return plans_; }
  // Why something will be absent on some of the GPUs.
  const std::vector<std::string>& warnings() const { return warnings_; }

  const Shares& shares() const { return shares_; }

  size_t runs() const;
  size_t replays() const;
  // `run` counts from 0.
  Request request(size_t run, const Choice& choice, uint64_t sample_interval_ns) const;

 private:
  std::map<std::string, Plan, std::less<>> plans_;
  std::vector<std::string> warnings_;
  Shares shares_;
};

}  // namespace gputap::counters

// One set of counters on one GPU.
#pragma once

#include <span>
#include <vector>

#include "counters/place.h"
#include "counters/request.h"
#include "inject/backends/hsa/profile.h"

namespace gputap::hsa {

class CounterProfile final : public Profile {
 public:
  CounterProfile(hsa_agent_t agent, std::span<const counters::Wanted> wanted);

  // After `read` has run. Empty where that fails.
  std::vector<counters::Reading> readings() const;
  void write_results(const Dispatch& dispatch, const Kernel* kernel) const override;

 private:
  void add_events(const counters::Wanted& wanted);

  uint32_t engines_per_die_ = 1;
  std::vector<hsa_ven_amd_aqlprofile_event_t> events_;
  // For each event.
  std::vector<uint32_t> counters_;
};

}  // namespace gputap::hsa

// A client's array of features, and the meter that serves it. Nothing here changes after the constructor.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "compat/rocprofiler_v1/library.h"

namespace gputap::rocprofiler_v1 {

class Features {
 public:
  Features(hsa_agent_t agent, rocprofiler_feature_t* features, uint32_t count);

  hsa_agent_t agent() const { return agent_; }
  // Null without features.
  const std::shared_ptr<Meter>& meter() const { return meter_; }
  rocprofiler_group_t group_of(rocprofiler_t* context) const;

  // The hardware counters, or the trace.
  void write_data(const Measurement& measurement) const;
  void write_derived(const Measurement& measurement) const;

 private:
  void write_trace(std::span<const EngineTrace> traces) const;

  hsa_agent_t agent_;
  std::vector<rocprofiler_feature_t*> list_;
  std::shared_ptr<Meter> meter_;
};

}  // namespace gputap::rocprofiler_v1

// Prometheus's text format.
#pragma once

#include <span>

#include "schema/field.h"
#include "telemetry/sampler.h"

namespace gputap::telemetry {

// With `has_rdc_names`, the fields that RDC's exporter has get its names, labels and units.
std::string exposition(const Round& round, const Selection& selection, const Modules& modules,
                       bool has_rdc_names);

// One process of a job that is being recorded, over its latest seconds.
struct JobState {
  std::string job;
  uint32_t pid = 0;
  Maybe32 rank;
  Maybe64 step_ns;
  double busy_share = 0;
  double communication_share = 0;
  Maybe64 tensor_bytes;
};

std::string exposition(std::span<const JobState> jobs, const Modules& modules);

// Empty where it is not in this namespace, or has ended.
std::string command_of(uint64_t pid);

}  // namespace gputap::telemetry

// Prometheus's text format.
#pragma once

#include "telemetry/sampler.h"

namespace gputap::telemetry {

// With `has_rdc_names`, the fields that RDC's exporter has get its names, labels and units.
std::string exposition(const Round& round, const Selection& selection, const Modules& modules,
                       bool has_rdc_names);

// Empty where it is not in this namespace, or has ended.
std::string command_of(uint64_t pid);

}  // namespace gputap::telemetry

#pragma once

#include "telemetry/modules/amd_rdc_entities.h"
#include "telemetry/modules/module.h"

namespace gputap::modules {

// What the program that loads the module expects of it. The defaults are gputap's.
struct ProfilingHost {
  // Absent for gputap, which must be told which GPUs there are. RDC has numbers of its own for them, and
  // gives a field to the first module that claims it.
  std::optional<RdcEntities::Plain> rdc_numbers;
  bool wants_rates_per_second = false;
  gputap_module_status_t disabled = GPUTAP_MODULE_DISABLED;
};

std::unique_ptr<Module> make_amd_profiling(const ProfilingHost& host);

}  // namespace gputap::modules

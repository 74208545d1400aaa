#include "telemetry/modules/amd_profiling.h"

std::unique_ptr<gputap::modules::Module> gputap::modules::make_module() { return make_amd_profiling({}); }

#pragma once

#include "modules/module.h"

namespace gputap::modules {

// gputap must be told which GPUs it has. RDC knows that already, and gives a field to the first that claims
// it.
std::unique_ptr<Module> make_amd_profiling(bool describes_gpus);

}  // namespace gputap::modules

#pragma once

#include "inject/backends/cuda/light/driver_call.h"
#include "inject/backends/cuda/light/stream.h"

namespace gputap::cuda::light {

// The copy or fill that the call asks for, with its record, name and key.
Work transfer_of(const DriverCall& call);

}  // namespace gputap::cuda::light

// Contexts that have only some of their device's SMs. Any thread.
#pragma once

#include <cuda.h>

#include <cstdint>

#include "schema/field.h"

namespace gputap::cuda {

void note_green_context(CUgreenCtx context);
// By CUPTI's id. Absent for a context that has the whole device.
Maybe32 compute_units_of_context(uint32_t context);

}  // namespace gputap::cuda

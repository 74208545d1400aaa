// The packet processor of a copy engine's queue.
#pragma once

#include "amdsim/ring.h"

namespace amdsim {

// Runs until it throws QueueStopped.
void process_sdma(const Ring& ring);

}  // namespace amdsim

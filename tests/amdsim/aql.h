// The packet processor of a compute queue.
#pragma once

#include "amdsim/ring.h"

namespace amdsim {

// Runs until it throws QueueStopped.
void process_aql(const Ring& ring);

}  // namespace amdsim

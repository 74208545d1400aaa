// A GPU's page faults and exceptions. The runtime or HIP aborts the process right after it has told of one.
#pragma once

#include "inject/backends/hsa/functions.h"

namespace gputap::hsa {

void listen_for_faults();

// Puts gputap in front of a queue's callback. A queue that has none keeps the runtime's own.
void listen_for_exceptions(ErrorCallback& callback, void*& data);

}  // namespace gputap::hsa

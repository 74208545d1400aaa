// Follows the packets of an intercepted queue, from the place that a thread takes in its ring to the device.
#pragma once

#include "inject/backends/hsa/functions.h"

namespace gputap::hsa {

// The runtime's interceptor. `data` is the Queue.
void on_packets(const void* packets, uint64_t count, uint64_t index, void* data,
                hsa_amd_queue_intercept_packet_writer submit);

// One of gputap's own, to any queue. It waits for room in the ring.
void submit_packet(hsa_queue_t* queue, hsa_kernel_dispatch_packet_t packet);

}  // namespace gputap::hsa

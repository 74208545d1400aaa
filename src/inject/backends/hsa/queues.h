// Makes each of the application's queues one whose packets pass through gputap on their way to the device.
#pragma once

#include "inject/backends/hsa/functions.h"

namespace gputap::hsa {

hsa_status_t create_queue(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type, ErrorCallback callback,
                          void* data, uint32_t scratch, uint32_t lds, hsa_queue_t** queue);

// For the place of a plain queue that the runtime has made from these parameters. Null, with a gap, where
// there can be none.
hsa_queue_t* create_substitute(hsa_agent_t agent, const QueueDescriptor& descriptor);

// The runtime is shutting down, and takes the queues that are left with it.
void forget_queues();
void forget_counted_queues();

// Null unless the application has `queue` in the place of a counted one.
hsa_queue_t* counted_queue_behind(const hsa_queue_t* queue);

}  // namespace gputap::hsa

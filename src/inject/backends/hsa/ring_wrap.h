// ROCm 7.2 copies a batch of packets that wraps around the end of an intercepted ring into room for 256,
// however many there are, and so overwrites the heap. Packets pile up like that while the device's ring is
// full, when the application would have waited as well. So nothing is written past the end until the runtime
// has nearly reached it.
#pragma once

#include <cstdint>

#include "inject/backends/hsa/queue_table.h"

namespace gputap::hsa {

// Before the packets from `first` up to `end` can be seen by the runtime.
void wait_to_wrap(const hsa_queue_t* handle, uint64_t first, uint64_t end);

// Takes `count` places with `add`, one of the runtime's functions for that, and gives the first.
uint64_t reserve_guarded(Queue& queue, uint64_t count, uint64_t (*add)(const hsa_queue_t*, uint64_t));

}  // namespace gputap::hsa

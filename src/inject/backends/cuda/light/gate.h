// A gate is a stream's wait for a word in the host's memory. Behind it, two events and the kernel between
// them are queued at leisure, so the host's lateness is not timed as the kernel's.
//
// A launch may wait for the device, which would then be for good. So a watchdog opens any gate within 8 ms.
// A process has one closed at a time.
#pragma once

#include <cuda.h>

#include <cstdint>

namespace gputap::cuda::light {

// `word` is mapped for the stream's device, and begins at 0. False where the stream is not held.
bool close_gate(CUstream stream, uint32_t* word);
// False where the watchdog came first.
bool open_gate();

}  // namespace gputap::cuda::light

// Each GPU's registers, which all of its queues share. They keep what was written, except for the counters of
// the shader sequencer (SQ). Those follow a rule that a test can predict: event 4 counts wavefronts, and any
// other event e counts e per wavefront. Wavefronts are dealt out evenly to the shader engines.
#pragma once

#include <cstdint>

namespace amdsim {

// Addresses are those of gfx9, in 32-bit words.
uint32_t read_register(uint32_t gpu, uint32_t address);
void write_register(uint32_t gpu, uint32_t address, uint32_t value);

// Only on a queue whose thread has set COMPUTE_PERFCOUNT_ENABLE, since each queue has that register to
// itself.
void count_waves(uint32_t gpu, uint64_t waves);
// The driver can set it for all of them.
void count_all_queues(uint32_t gpu, bool is_on);

}  // namespace amdsim

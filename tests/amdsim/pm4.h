// PM4 command buffers, through which the runtime flushes caches and profilers reach the GPU's registers.
#pragma once

#include <cstdint>

namespace amdsim {

void run_pm4(uint32_t gpu, uint64_t address, uint32_t words);

}  // namespace amdsim

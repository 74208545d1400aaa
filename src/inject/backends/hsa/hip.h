// HIP's calls, through whichever of its two hook interfaces the loaded library has.
#pragma once

#include <cstdint>

namespace gputap::hsa {

bool is_hip_loaded();

// Attaches where HIP is loaded and something is wanted of it, and lets go of what is wanted no more. It calls
// no function that starts HIP, so it may run while HIP is starting.
void hip_follow_demand();

// Null where HIP is not loaded, or has no such function.
const char* hip_function_name(uint32_t function);

// One of the variables that HIP reads as true or false.
bool is_hip_flag_set(const char* name, bool by_default);

// Says once why kernels may lead to no call.
void note_launch_outside_hip();

}  // namespace gputap::hsa

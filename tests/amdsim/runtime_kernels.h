// The kernels with which ROCr and HIP copy and fill memory, done on the host.
#pragma once

#include <hsa/hsa.h>

#include <string_view>

namespace amdsim {

using Dispatch = hsa_kernel_dispatch_packet_t;

constexpr std::string_view kHipKernelPrefix = "__amd_rocclr_";

// ROCr's kernels have no symbol, so this returns a name for the log.
const char* run_rocr_kernel(const Dispatch& dispatch);

// `name` starts with kHipKernelPrefix.
void run_hip_kernel(std::string_view name, const Dispatch& dispatch);

}  // namespace amdsim

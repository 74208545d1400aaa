// The kernels of hip_kernels.hip, as hipLaunchKernel takes them. Each has one argument, a pointer to a
// counter.
#pragma once

namespace gputap::test {

struct HipKernels {
  // Adds one to the counter.
  const void* tick;
  // Has 1,024 bytes of LDS, 400 or more of scratch, and uses v41, a7 and s35.
  const void* shaped;
  // The simulated device goes by these two names.
  const void* slow;
  const void* forever;
  // It has the name of one of RCCL's.
  const void* collective;
  // No kernel, but a variable of 256 bytes on the device.
  const void* table;
};

extern const HipKernels kHipKernels;

}  // namespace gputap::test

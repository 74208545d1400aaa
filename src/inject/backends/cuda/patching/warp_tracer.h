// Logs the warps of the chosen kernels, through the patching interface of NVIDIA's Compute Sanitizer.
#pragma once

namespace gputap::cuda {

// While the driver starts, in a run that has no CUPTI. Where it cannot, it says why.
void start_warp_tracer();

}  // namespace gputap::cuda

#include "inject/backends/cuda/launch_shape.h"

#include "base/words.h"
#include "inject/backends/cuda/correlation.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/streams.h"

namespace gputap::cuda {

// The parameters of cuLaunchCooperativeKernel, and those with a stream for each thread, begin the same.
cuLaunchKernel_params launch_parameters(bool has_config, const void* parameters) {
  if (!has_config) {
    const auto& given = *static_cast<const cuLaunchCooperativeKernel_params*>(parameters);
    return {given.f,         given.gridDimX,  given.gridDimY,       given.gridDimZ, given.blockDimX,
            given.blockDimY, given.blockDimZ, given.sharedMemBytes, given.hStream};
  }
  const auto& given = *static_cast<const cuLaunchKernelEx_params*>(parameters);
  if (given.config == nullptr) return {given.f};
  const CUlaunchConfig& config = *given.config;
  return {given.f,          config.gridDimX,  config.gridDimY,       config.gridDimZ, config.blockDimX,
          config.blockDimY, config.blockDimZ, config.sharedMemBytes, config.hStream};
}

cuLaunchKernel_params launch_parameters(const char* function, const void* parameters) {
  return launch_parameters(contains(function, "KernelEx"), parameters);
}

Dispatch dispatch_of_shape(const cuLaunchKernel_params& launch, uint32_t device) {
  return {.grid_x = uint64_t{launch.gridDimX} * launch.blockDimX,
          .grid_y = uint64_t{launch.gridDimY} * launch.blockDimY,
          .grid_z = uint64_t{launch.gridDimZ} * launch.blockDimZ,
          .workgroup_x = launch.blockDimX,
          .workgroup_y = launch.blockDimY,
          .workgroup_z = launch.blockDimZ,
          .wave_size = kWarpSize,
          .agent = device,
          .backend = Backend::kCuda,
          .timing = Timing::kSerialized};
}

Dispatch dispatch_of_launch(const CUpti_CallbackData& call, uint32_t device) {
  const cuLaunchKernel_params launch = launch_parameters(call.functionName, call.functionParams);
  // A launch takes a CUfunction or a CUkernel.
  const auto attribute = [&](CUfunction_attribute which, uint32_t more = 0) {
    int value = 0;
    return call_driver("cuFuncGetAttribute", &value, which, launch.f) ||
                   call_driver("cuKernelGetAttribute", &value, which, launch.f, static_cast<CUdevice>(device))
               ? Maybe32(static_cast<uint32_t>(value) + more)
               : Maybe32();
  };
  Dispatch dispatch = dispatch_of_shape(launch, device);
  dispatch.correlation = correlations.widen(call.correlationId);
  dispatch.lds_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, launch.sharedMemBytes);
  dispatch.scratch_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  dispatch.vector_registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS);
  dispatch.queue =
      queue_of(explicit_stream(launch.hStream, contains(call.functionName, "_ptsz"))).value_or(0);
  return dispatch;
}

}  // namespace gputap::cuda

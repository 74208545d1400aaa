#include "inject/backends/cuda/launch_shape.h"

#include <algorithm>
#include <span>

#include "base/mix.h"
#include "base/words.h"
#include "inject/backends/cuda/correlation.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/streams.h"

namespace gputap::cuda {
namespace {

bool has_attribute(const CUlaunchConfig* config, const auto& is_wanted) {
  return config != nullptr && config->attrs != nullptr &&
         std::ranges::any_of(std::span(config->attrs, config->numAttrs), is_wanted);
}

}  // namespace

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

uint64_t key_of_launch(const cuLaunchKernel_params& launch) {
  return mix(reinterpret_cast<uintptr_t>(launch.f),
             uint64_t{launch.gridDimX} << 32 | launch.gridDimY << 16 | launch.gridDimZ,
             uint64_t{launch.sharedMemBytes} << 32 | launch.blockDimX << 20 | launch.blockDimY << 8 |
                 launch.blockDimZ);
}

Start start_of(const CUlaunchConfig* config) {
  const auto allows_overlap = [](const CUlaunchAttribute& each) {
    return each.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
           each.value.programmaticStreamSerializationAllowed != 0;
  };
  return has_attribute(config, allows_overlap) ? Start::kEarly : Start::kInOrder;
}

bool is_cooperative(const CUlaunchConfig* config) {
  return has_attribute(config, [](const CUlaunchAttribute& each) {
    return each.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && each.value.cooperative != 0;
  });
}

Maybe32 attribute_of(CUfunction function, CUfunction_attribute which, uint32_t device) {
  int value = 0;
  return call_driver("cuFuncGetAttribute", &value, which, function) ||
                 call_driver("cuKernelGetAttribute", &value, which, function, static_cast<CUdevice>(device))
             ? Maybe32(static_cast<uint32_t>(value))
             : Maybe32();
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
  Dispatch dispatch = dispatch_of_shape(launch, device);
  dispatch.correlation = correlations.widen(call.correlationId);
  if (const Maybe32 fixed = attribute_of(launch.f, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, device))
    dispatch.lds_bytes = *fixed + launch.sharedMemBytes;
  dispatch.scratch_bytes = attribute_of(launch.f, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, device);
  dispatch.vector_registers = attribute_of(launch.f, CU_FUNC_ATTRIBUTE_NUM_REGS, device);
  dispatch.queue =
      queue_of(explicit_stream(launch.hStream, contains(call.functionName, "_ptsz"))).value_or(0);
  return dispatch;
}

}  // namespace gputap::cuda

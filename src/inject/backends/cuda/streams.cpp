#include "inject/backends/cuda/streams.h"

#include <cstdint>

#include "inject/backends/cuda/cupti_library.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/green_contexts.h"

namespace gputap::cuda {
namespace {

Maybe32 device_of_context(CUcontext context) {
  uint32_t device = 0;
  return cupti.cuptiGetDeviceId(context, &device) == CUPTI_SUCCESS ? Maybe32(device) : Maybe32();
}

}  // namespace

[[gnu::hot]] CUcontext current_context() {
  static constinit DriverFunction<CUcontext*> get_current("cuCtxGetCurrent");
  CUcontext context = nullptr;
  return get_current(&context) ? context : nullptr;
}

bool is_capturing(CUstream stream) {
  static constinit DriverFunction<CUstream, CUstreamCaptureStatus*> get_status("cuStreamIsCapturing");
  CUstreamCaptureStatus status{};
  return get_status(stream, &status) && status != CU_STREAM_CAPTURE_STATUS_NONE;
}

Maybe32 queue_of(CUstream stream) {
  // The default streams' handles are the same in every context.
  const bool is_default = stream == nullptr || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
  CUcontext context = is_default ? current_context() : nullptr;
  if (is_default && context == nullptr) return {};
  uint32_t queue = 0;
  const uint8_t is_per_thread = stream == CU_STREAM_PER_THREAD ? 1 : 0;
  return cupti.cuptiGetStreamIdEx(context, stream, is_per_thread, &queue) == CUPTI_SUCCESS ? Maybe32(queue)
                                                                                           : Maybe32();
}

Maybe32 device_of(CUstream stream) {
  static constinit DriverFunction<CUstream, CUcontext*> get_context("cuStreamGetCtx");
  CUcontext context = nullptr;
  return get_context(stream, &context) ? device_of_context(context) : Maybe32();
}

Maybe32 whole_device_of(CUcontext context) {
  if (context == nullptr) context = current_context();
  uint32_t id = 0;
  if (cupti.cuptiGetContextId(context, &id) != CUPTI_SUCCESS || compute_units_of_context(id)) return {};
  return device_of_context(context);
}

}  // namespace gputap::cuda

// The calls that change what later ones mean: captures, graphs, the end of a handle's life, and windows.

#include "inject/backends/cuda/dependencies.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/light/driver_call.h"
#include "inject/backends/cuda/light/functions.h"
#include "inject/backends/cuda/light/progress.h"
#include "inject/backends/cuda/light/streams.h"
#include "inject/backends/cuda/sole_launch.h"
#include "inject/backends/nccl/graphs.h"
#include "inject/core/window.h"

namespace gputap::cuda::light {
namespace {

bool is_ended_by(const DriverCall& call, const Context& context) {
  if (call.function.action == Action::kDestroyContext) return context.handle() == call.at<CUcontext>(0);
  const auto device = call.at<CUdevice>(0);
  if (!context.is_primary() || context.device().value_or(0) != static_cast<uint32_t>(device)) return false;
  unsigned flags = 0;
  int is_active = 0;
  return call.function.action == Action::kResetDevice ||
         !call_driver("cuDevicePrimaryCtxGetState", device, &flags, &is_active) || is_active == 0;
}

CUresult end_context(const DriverCall& call) {
  CUcontext green = nullptr;
  if (call.function.action == Action::kDestroyGreenContext)
    call_driver("cuCtxFromGreenCtx", &green, call.at<void*>(0));
  CUresult result{};
  bool has_ended_any = false;
  const auto is_gone = [&](const Context& context) {
    const bool is_so = result == CUDA_SUCCESS &&
                       (call.function.action == Action::kDestroyGreenContext ? context.handle() == green
                                                                             : is_ended_by(call, context));
    has_ended_any = has_ended_any || is_so;
    return is_so;
  };
  streams().outlive([&] { result = call.pass_on(); }, std::ref(is_gone));
  if (has_ended_any) inject::guarded(forget_kernels);
  return result;
}

void before(const DriverCall& call) {
  switch (call.function.action) {
    case Action::kBeginCapture:
      // So that the driver need not be asked about it under capture.
      streams().find(call.stream());
      return streams().begin_capture();
    case Action::kDestroyStream:
      return streams().close(call.at<CUstream>(0));
    case Action::kDestroyGraph:
      if (nccl::has_graphs()) nccl::forget_graph(call.words[0]);
      return forget_graph(call.at<void*>(0));
    default:
      return;
  }
}

void after(const DriverCall& call, CUresult result) {
  using enum Action;
  const Action action = call.function.action;
  if (action == kBeginCapture ? result != CUDA_SUCCESS : action == kEndCapture && has_ended_capture(result))
    return streams().end_capture();
  if (result != CUDA_SUCCESS) return;
  if (action == kInstantiate && nccl::has_graphs())
    nccl::copy_graph(call.words[1], *call.at<const uint64_t*>(0));
  if (action == kUpdateGraph && nccl::has_graphs()) nccl::copy_graph(call.words[1], call.words[0]);
  if (action == kCreateEvent) event_records().forget(*call.at<const CUevent*>(0));
  if (action == kUnloadCode) forget_kernels();
  if (action == kOpenWindow || action == kCloseWindow) {
    inject::ask_to_pause(action == kCloseWindow);
    follow_window();
  }
}

}  // namespace

[[gnu::noinline]] CUresult follow(const DriverCall& call) {
  const Action action = call.function.action;
  if (action >= Action::kDestroyContext && action <= Action::kReleaseDevice) return end_context(call);
  const bool is_in_trace = action <= Action::kInstantiate;
  const inject::ApiCall begun = is_in_trace ? begin_call(call) : inject::ApiCall();
  inject::guarded([&] { before(call); });
  const CUresult result = call.pass_on();
  inject::guarded([&] { after(call, result); });
  if (is_in_trace) end_call(call, begun, result);
  return result;
}

}  // namespace gputap::cuda::light

#include "inject/backends/cuda/light/driver_call.h"

#include "inject/backends/common/api_call.h"
#include "inject/backends/cuda/failures.h"
#include "schema/failures.h"

namespace gputap::cuda::light {

inject::ApiCall begin_call(const DriverCall& call) noexcept {
  if (!call.is_recorded) return {};
  inject::ApiCall begun{
      .name = call.function.symbol,
      .correlation = next_correlation(),
      .api = inject::Api::kCudaDriver,
      .matters = call.function.action != Action::kQueryStream && call.function.action != Action::kQueryEvent};
  if (begun.matters || inject::is_call_wanted(begun.api, false)) inject::enter_call(begun);
  return begun;
}

[[gnu::hot]] Time end_call(const DriverCall& call, const inject::ApiCall& begun, CUresult result) noexcept {
  if (!call.is_recorded) return {};
  const Time end = inject::now();
  if (begun.begin) inject::leave_call(begun, end, result);
  if (result == CUDA_SUCCESS) return end;
  if (const std::optional<FaultKind> fault = fault_of(Backend::kCuda, result)) record_fault(*fault);
  return end;
}

[[gnu::hot]] void write_launch(const inject::ApiCall& begun, const char* name, uint32_t frame, Start start) {
  inject::note_launching_thread();
  if (inject::Writer out; out) {
    out.write_detail(Launch{.time = begun.begin,
                            .correlation = begun.correlation,
                            .name = out.literal(name),
                            .backend = Backend::kCuda,
                            .frame = frame,
                            .start = start,
                            .signature = begun.signature});
  }
}

[[gnu::noinline]] void write_refusal(const inject::ApiCall& begun, CUresult result) {
  if (has_run_into_fault(result)) return;
  if (inject::Writer out; out)
    out.write_detail(LaunchEnd{.correlation = begun.correlation, .backend = Backend::kCuda});
}

}  // namespace gputap::cuda::light

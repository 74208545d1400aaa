#include "inject/backends/cuda/light/driver_call.h"

#include <atomic>

#include "inject/backends/common/api_call.h"
#include "inject/backends/cuda/failures.h"
#include "schema/failures.h"

namespace gputap::cuda::light {

inject::ApiCall begin_call(const DriverCall& call) noexcept {
  // Far above CUPTI's, whose windows lie in the same trace.
  static std::atomic<uint64_t> last_correlation{uint64_t{1} << 44};
  if (!call.is_recorded) return {};
  inject::ApiCall begun{
      .name = call.function.symbol,
      .correlation = last_correlation.fetch_add(1, std::memory_order_relaxed) + 1,
      .api = inject::Api::kCudaDriver,
      .matters = call.function.action != Action::kQueryStream && call.function.action != Action::kQueryEvent};
  if (begun.matters || inject::is_call_wanted(begun.api, false)) inject::enter_call(begun);
  return begun;
}

Time end_call(const DriverCall& call, const inject::ApiCall& begun, CUresult result) noexcept {
  if (!call.is_recorded) return {};
  const Time end = inject::now();
  if (begun.begin) inject::leave_call(begun, end, result);
  if (const std::optional<FaultKind> fault = fault_of(Backend::kCuda, result)) record_fault(*fault);
  return end;
}

}  // namespace gputap::cuda::light

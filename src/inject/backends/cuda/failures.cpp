#include "inject/backends/cuda/failures.h"

#include <array>
#include <atomic>
#include <cstring>

#include "base/name_pattern.h"
#include "base/system.h"
#include "inject/backends/cuda/correlation.h"
#include "inject/backends/cuda/cupti_library.h"
#include "inject/backends/cuda/sole_launch.h"
#include "inject/core/agent.h"
#include "schema/call_roles.h"
#include "schema/failures.h"

namespace gputap::cuda {
namespace {

// Each has the size as its second parameter.
constexpr std::array kSizedAllocations{"cudaMalloc{,Async,FromPoolAsync}",
                                       "cuMem{Alloc,AllocAsync,AllocFromPoolAsync,Create}"};

std::atomic<bool> has_fault{false};
std::atomic<bool> has_stamps_on_host{false};

void note_fault(FaultKind kind) {
  if (!record_fault(kind)) return;
  // Only this brings the records of what did not end, and the program may abort before the next round.
  const OwnCalls own;
  cupti.cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
}

void note_refused_request(const CUpti_CallbackData& call) {
  if (call.functionParams == nullptr || !matches_any(kSizedAllocations, without_variant(call.functionName)))
    return;
  std::array<uint64_t, 2> parameters{};
  std::memcpy(parameters.data(), call.functionParams, sizeof parameters);
  uint32_t device = 0;
  const bool has_device =
      call.context != nullptr && cupti.cuptiGetDeviceId(call.context, &device) == CUPTI_SUCCESS;
  if (inject::Writer out; out) {
    out.write(Allocation{.time = inject::now(),
                         .correlation = correlations.widen(call.correlationId),
                         .bytes = parameters[1],
                         .agent = has_device ? Maybe32(device) : Maybe32(),
                         .backend = Backend::kCuda,
                         .action = MemoryAction::kFail});
  }
}

}  // namespace

// A fault takes the device's memory with it, and so all the times that CUPTI has not fetched from there. In
// the host's they survive, but on an H200 each kernel then reads 0.3 to 0.45 us longer.
void choose_fault_detail() {
  uint8_t on_host = 1;
  size_t size = sizeof on_host;
  has_stamps_on_host = inject::fault_detail() == wire::Faults::kExact &&
                       cupti.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED,
                                                       &size, &on_host) == CUPTI_SUCCESS;
}

bool record_fault(FaultKind kind) {
  if (has_fault.exchange(true)) return false;
  if (inject::Writer out; out)
    out.write(Fault{.time = inject::now(), .backend = Backend::kCuda, .kind = kind});
  return true;
}

void note_failed_call(const CUpti_CallbackData& call, int32_t status) {
  if (const std::optional<FaultKind> kind = fault_of(Backend::kCuda, status)) return note_fault(*kind);
  if (says_out_of_memory(Backend::kCuda, status)) note_refused_request(call);
}

bool has_run_into_fault(int32_t status) {
  return fault_of(Backend::kCuda, status) && !has_fault && environment_value("CUDA_LAUNCH_BLOCKING") == "1";
}

bool has_faulted() { return has_fault.load(std::memory_order_relaxed); }

void note_aborted(const Dispatch& work) {
  if (inject::Writer out; out) {
    out.write_detail(
        AbortedKernel{.correlation = work.correlation,
                      .graph_node = work.graph_node,
                      .agent = work.agent,
                      .queue = work.queue,
                      .backend = Backend::kCuda,
                      .state = has_stamps_on_host ? KernelState::kUnfinished : KernelState::kUnknown});
  }
}

}  // namespace gputap::cuda

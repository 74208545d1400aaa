// The calls that allocate or free.

#include "inject/backends/cuda/light/driver_call.h"
#include "inject/backends/cuda/light/streams.h"
#include "inject/backends/cuda/sole_launch.h"
#include "inject/core/agent.h"

namespace gputap::cuda::light {
namespace {

Maybe32 device_for(const DriverCall& call) {
  const OwnCalls own;
  if (call.function.stream_at >= 0) {
    const Stream* stream = streams().find(call.stream());
    return stream != nullptr ? stream->context().device() : Maybe32();
  }
  return device_in(current_context());
}

MemoryKind kind_of(Action action) {
  if (action == Action::kAllocateManaged) return MemoryKind::kManaged;
  return action == Action::kAllocatePinned || action == Action::kFreePinned ? MemoryKind::kPinnedHost
                                                                            : MemoryKind::kDevice;
}

// Memory that is created counts from when it is mapped, since its handle is often released at once.
void write_allocation(const DriverCall& call, CUresult result, Allocation row) {
  using enum Action;
  const Action action = call.function.action;
  const bool is_free = action == kFree || action == kFreePinned;
  row.kind = kind_of(action);
  if (result == CUDA_ERROR_OUT_OF_MEMORY && (action == kAllocate || action == kCreateMemory)) {
    row.action = MemoryAction::kFail;
    row.bytes = call.words[1];
  } else if (result != CUDA_SUCCESS || action == kCreateMemory || call.words[0] == 0) {
    return;
  } else if (is_free) {
    row.action = MemoryAction::kFree;
    row.address = call.words[0];
  } else {
    row.address = action == kMap ? call.words[0] : *call.at<const uint64_t*>(0);
    row.bytes = action == kAllocatePitched ? *call.at<const size_t*>(1) * call.words[3] : call.words[1];
  }
  if (row.kind == MemoryKind::kDevice && !is_free) row.agent = device_for(call);
  if (inject::Writer out; out) out.write(row);
}

}  // namespace

[[gnu::noinline]] CUresult change_memory(const DriverCall& call) {
  const inject::ApiCall begun = begin_call(call);
  const CUresult result = call.pass_on();
  inject::guarded([&] {
    if (call.is_recorded)
      write_allocation(call, result,
                       {.time = inject::now(), .correlation = begun.correlation, .backend = Backend::kCuda});
  });
  end_call(call, begun, result);
  return result;
}

}  // namespace gputap::cuda::light

#include "inject/backends/cuda/dependencies.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/name_pattern.h"
#include "base/words.h"
#include "inject/backends/cuda/sole_launch.h"
#include "inject/backends/cuda/streams.h"
#include "schema/call_roles.h"

namespace gputap::cuda {
namespace {

using Action = DependencyFunction::Action;

struct KnownDependency {
  std::string_view names;
  DependencyFunction function;
};

// A wait for a value in memory or for a semaphore has no event, so what it waits for is not in the trace.
constexpr auto kKnownDependencies = std::to_array<KnownDependency>({
    {"{cuEventCreate,cuIpcOpenEventHandle}", {Action::kCreatesEvent}},
    {"{cu,cuda}EventRecord{,WithFlags}", {Action::kRecordsInStream, 1, 0}},
    {"{cuCtx,cuGreenCtx,cudaExecutionCtx}RecordEvent", {Action::kRecordsInContext, {}, 1}},
    {"{cu,cuda}StreamWaitEvent", {Action::kStreamWaits, 0, 1}},
    {"cuStreamWaitValue{32,64}", {Action::kStreamWaits, 0}},
    {"{cu,cuda}WaitExternalSemaphoresAsync", {Action::kStreamWaits, 3}},
    {"cuStreamBatchMemOp", {Action::kStreamBatch, 0}},
    {"cuCtxWaitEvent", {Action::kContextWaits, 0, 1}},
    {"{cu,cuda}Event{Synchronize,Query}", {Action::kAwaitsEvent, {}, 0}},
    {"{cu,cuda}Stream{Synchronize,Query}", {Action::kAwaitsStream, 0}},
    {"{cuCtx,cudaDevice,cudaThread}Synchronize", {Action::kAwaitsContext}},
});

struct CudaEvents : inject::EventRecords {};

template <class Handle>
Handle handle_at(const CUpti_CallbackData& call, std::optional<uint8_t> place) {
  return place ? static_cast<const Handle*>(call.functionParams)[*place] : nullptr;
}

bool has_wait(const cuStreamBatchMemOp_v2_params& batch) {
  return std::ranges::any_of(std::span(batch.paramArray, batch.count), [](const auto& each) {
    return each.operation == CU_STREAM_MEM_OP_WAIT_VALUE_32 ||
           each.operation == CU_STREAM_MEM_OP_WAIT_VALUE_64;
  });
}

struct StreamNumbers {
  uint32_t agent;
  uint32_t queue;
};

// Under capture, a record or a wait only shapes the graph. A wait can be what brings its stream into one.
std::optional<StreamNumbers> running_stream(CUstream stream) {
  if (is_capturing(stream)) return std::nullopt;
  const Maybe32 agent = device_of(stream);
  const Maybe32 queue = queue_of(stream);
  return agent && queue ? std::optional(StreamNumbers{*agent, *queue}) : std::nullopt;
}

void write_rows(const CUpti_CallbackData& call, const DependencyFunction& function,
                const inject::EndedCall& ended, uint64_t awaited) {
  const auto write = [&](const auto& row) { inject::write_dependency(ended, row); };
  auto* const event = handle_at<CUevent>(call, function.event_at);
  auto* const context = handle_at<CUcontext>(call, function.stream_or_context_at);
  auto* const stream =
      explicit_stream(handle_at<CUstream>(call, function.stream_or_context_at), function.is_per_thread);
  switch (function.action) {
    case Action::kNone:
    case Action::kCreatesEvent:
      return;
    case Action::kRecordsInStream:
      if (const std::optional<StreamNumbers> in = running_stream(stream)) {
        write(EventRecord{.agent = in->agent, .queue = in->queue});
        return event_records().note(event, ended.correlation);
      }
      return event_records().forget(event);
    case Action::kRecordsInContext:
      return event_records().forget(event);
    case Action::kStreamBatch:
      if (!has_wait(*static_cast<const cuStreamBatchMemOp_v2_params*>(call.functionParams))) return;
      [[fallthrough]];
    case Action::kStreamWaits:
      if (const std::optional<StreamNumbers> in = running_stream(stream))
        write(StreamWait{.awaited = awaited, .agent = in->agent, .queue = in->queue});
      return;
    case Action::kContextWaits:
      if (const Maybe32 agent = whole_device_of(context))
        write(StreamWait{.awaited = awaited, .agent = *agent});
      return;
    case Action::kAwaitsEvent:
      return write(Synchronization{.awaited = awaited, .scope = WaitScope::kEvent});
    case Action::kAwaitsStream:
      return write(
          Synchronization{.agent = device_of(stream), .queue = queue_of(stream), .scope = WaitScope::kQueue});
    case Action::kAwaitsContext:
      if (const Maybe32 agent = whole_device_of(context))
        write(Synchronization{.agent = agent, .scope = WaitScope::kDevice});
      return;
  }
}

}  // namespace

inject::EventRecords& event_records() { return inject::per_process<CudaEvents>(); }

DependencyFunction dependency_function(std::string_view name) {
  if (!inject::are_dependencies_wanted()) return {};
  if (name == "cuCtxSynchronize_v2") return {Action::kAwaitsContext, 0};
  for (auto [names, function] : kKnownDependencies) {
    function.is_per_thread = contains(name, "_ptsz");
    if (matches_pattern(names, without_variant(name))) return function;
  }
  return {};
}

uint64_t awaited_by(const CUpti_CallbackData& call, const DependencyFunction& function) noexcept {
  uint64_t awaited = 0;
  if (function.event_at && function.action >= Action::kStreamWaits)
    inject::guarded([&] { awaited = event_records().latest(handle_at<CUevent>(call, function.event_at)); });
  return awaited;
}

void write_dependency(const CUpti_CallbackData& call, const DependencyFunction& function,
                      const inject::EndedCall& ended, uint64_t awaited) noexcept {
  const OwnCalls own;
  inject::guarded([&] { write_rows(call, function, ended, awaited); });
}

void note_new_event(const CUpti_CallbackData& call) noexcept {
  inject::guarded([&] { event_records().forget(*handle_at<CUevent*>(call, 0)); });
}

}  // namespace gputap::cuda

#include "inject/backends/hsa/hip_dependencies.h"

#include <algorithm>
#include <array>

#include "inject/backends/hsa/hip_queries.h"
#include "inject/backends/hsa/hip_streams.h"

namespace gputap::hsa {

struct DependencyFunction {
  enum class Role : uint8_t {
    kLaunch,
    // It may record an event ahead of its kernel, and another behind it.
    kTimedLaunch,
    kRecord,
    kStreamWait,
    kEventSync,
    kStreamSync,
    kDeviceSync,
    kDestroyEvent,
    kCreateStream,
    kDestroyStream,
    kReset,
  };

  std::string_view name;
  Role role;
  // Places in its hip_api_data_t, in words of 8 bytes.
  std::optional<size_t> stream_at;
  std::optional<size_t> event_at;
};

namespace {

using enum DependencyFunction::Role;

// Cooperative launches are left out, since they run on a queue that all streams share.
constexpr auto kDependencyFunctions = std::to_array<DependencyFunction>({
    {"hipLaunchKernel", kLaunch, 7},
    {"hipModuleLaunchKernel", kLaunch, 5},
    {"hipExtLaunchKernel", kTimedLaunch, 7, 9},
    {"hipExtModuleLaunchKernel", kTimedLaunch, 5, 11},
    {"hipHccModuleLaunchKernel", kTimedLaunch, 5, 11},
    {"hipEventRecord", kRecord, 1, 0},
    {"hipEventRecordWithFlags", kRecord, 1, 0},
    {"hipStreamWaitEvent", kStreamWait, 0, 1},
    {"hipEventSynchronize", kEventSync, {}, 0},
    {"hipEventQuery", kEventSync, {}, 0},
    {"hipStreamSynchronize", kStreamSync, 0},
    {"hipStreamQuery", kStreamSync, 0},
    {"hipDeviceSynchronize", kDeviceSync},
    {"hipEventDestroy", kDestroyEvent, {}, 0},
    {"hipStreamCreate", kCreateStream},
    {"hipStreamCreateWithFlags", kCreateStream},
    {"hipStreamCreateWithPriority", kCreateStream},
    {"hipExtStreamCreateWithCUMask", kCreateStream},
    {"hipStreamDestroy", kDestroyStream, 0},
    {"hipDeviceReset", kReset},
});

struct HipObjects {
  inject::EventRecords events;
  HipStreams streams;
};

inject::EventRecords& hip_events() { return inject::per_process<HipObjects>().events; }
HipStreams& hip_streams() { return inject::per_process<HipObjects>().streams; }

// `queue` is the call's own, which saves asking HIP for the device.
StreamKey key_of(void* stream, std::optional<QueueId> queue) {
  const auto handle = reinterpret_cast<uintptr_t>(stream);
  if (handle > kStreamPerThread) return {handle};
  const uint32_t agent = queue ? queue->agent : current_hip_device().node;
  return handle == kStreamPerThread ? StreamKey{handle, agent, inject::this_thread()} : StreamKey{0, agent};
}

}  // namespace

const DependencyFunction* find_dependency_function(std::string_view name) {
  const auto* const found = std::ranges::find(kDependencyFunctions, name, &DependencyFunction::name);
  return found != kDependencyFunctions.end() ? &*found : nullptr;
}

bool is_followed(const DependencyFunction& function) {
  if (!inject::are_dependencies_wanted()) return false;
  return function.role != kLaunch || (calls_from_pause == 0 && HipStreams::takes_next_launch());
}

std::optional<DependencyCall> DependencyCall::begin(const DependencyFunction& function,
                                                    const void* arguments) {
  const auto* words = static_cast<void* const*>(arguments);
  DependencyCall call(function);
  if (function.stream_at) call.stream_ = words[*function.stream_at];
  if (function.event_at) call.event_ = words[*function.event_at];
  switch (function.role) {
    case kTimedLaunch:
      if (void* start = words[*function.event_at - 1]) hip_events().forget(start);
      if (call.event_ == nullptr && !HipStreams::takes_next_launch()) return std::nullopt;
      return call;
    case kStreamWait:
    case kEventSync:
      call.awaited_ = hip_events().latest(call.event_);
      return call;
    case kDestroyEvent:
      hip_events().forget(call.event_);
      return std::nullopt;
    case kCreateStream:
      HipStreams::expect_new_stream();
      return std::nullopt;
    case kDestroyStream:
      hip_streams().forget(reinterpret_cast<uintptr_t>(*call.stream_));
      return std::nullopt;
    case kReset:
      hip_streams().forget_all();
      return std::nullopt;
    default:
      return call;
  }
}

std::optional<void*> DependencyCall::capturable_stream() const {
  return event_ != nullptr ? stream_ : std::nullopt;
}

void DependencyCall::note_queue(std::optional<QueueId> queue) {
  own_queue_ = queue;
  if (queue && stream_) hip_streams().learn(key_of(*stream_, queue), *queue);
}

std::optional<QueueId> DependencyCall::queue() const {
  return own_queue_ ? own_queue_ : hip_streams().queue_of(key_of(*stream_, std::nullopt));
}

bool DependencyCall::write_record(const inject::EndedCall& call) const {
  const std::optional<QueueId> place = queue();
  if (!place) return false;
  inject::write_dependency(call, EventRecord{.agent = place->agent, .queue = place->queue});
  hip_events().note(event_, call.correlation);
  return true;
}

bool DependencyCall::end(const inject::EndedCall& call, bool was_captured) const {
  if (function_->role == kRecord || (function_->role == kTimedLaunch && event_ != nullptr)) {
    if (!was_captured && write_record(call)) return true;
    hip_events().forget(event_);
    return false;
  }
  if (was_captured) return false;
  Synchronization waited{.awaited = awaited_, .scope = WaitScope::kEvent};
  switch (function_->role) {
    case kStreamWait:
      own_queue_ ? write_stream_wait(call, awaited_, *own_queue_)
                 : hip_streams().write_wait(key_of(*stream_, std::nullopt), call, awaited_);
      return true;
    case kEventSync:
      break;
    case kStreamSync:
      waited.scope = WaitScope::kQueue;
      if (const std::optional<QueueId> place = queue()) {
        waited.agent = place->agent;
        waited.queue = place->queue;
      }
      break;
    case kDeviceSync:
      waited.scope = WaitScope::kDevice;
      if (const Device device = current_hip_device(); device.is_gpu) waited.agent = device.node;
      break;
    default:
      return false;
  }
  inject::write_dependency(call, waited);
  return true;
}

}  // namespace gputap::hsa

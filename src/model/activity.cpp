#include "model/activity.h"

namespace gputap::model {

template <class Record>
void ActivityReader::describe_work(const Record& record, Activity& activity) {
  activity.time = {begin_of(record), end_of(record)};
  activity.own_begin = begin_of(record);
  activity.device = {record.process, record.backend, 0};
  activity.kind = ActivityKind::kCopy;
  activity.table = trace::kTableId<Record>;
  if constexpr (DeviceWork<Record>) {
    std::get<2>(activity.device) = record.agent;
    activity.queue = record.queue;
  }
  if constexpr (requires { record.bytes; }) activity.bytes = record.bytes;
  const Call* call = calls_.find(trace::call_key(record));
  if (call != nullptr) {
    const ContextChange& at = hosts_[record.process].at(Moment::of(*call));
    LaunchCall& launch = activity.call.emplace();
    launch.end_ns = end_of(*call);
    launch.name = model_.names().of(call->name);
    launch.context = at.context;
    launch.context.stack = model_.contexts().stack_of(*call, at.context.stack);
    activity.context = launch.context;
    if (at.follows_stream_wait) activity.wait = {Evidence::kInferred};
  }
  activity.step = step_ =
      model_.step_at(record.process, call != nullptr ? call->begin.value : begin_of(record), step_);
}

void ActivityReader::describe_kernel(const auto& kernel, Activity& activity) {
  describe_work(kernel, activity);
  const Names::Meaning meaning = model_.names().meaning(kernel.name);
  activity.name = model_.names().of(kernel.name);
  activity.kind = ActivityKind::kCommunication;
  const Collective* collective = has_collectives_ ? collectives_.find(trace::call_key(kernel)) : nullptr;
  // A graph's launch has kernels of every kind, and only their names tell which of them are its collectives.
  if (collective != nullptr && (kernel.graph_node == 0 || meaning.communicates)) {
    const std::string_view function = model_.trace().string(collective->name);
    activity.is_point_to_point = function == "send" || function == "recv";
    activity.collective = {collective->communicator, collective->sequence};
  } else if (meaning.communicates) {
    activity.evidence = Evidence::kInferred;
    activity.is_point_to_point = meaning.is_point_to_point;
  } else {
    activity.kind = ActivityKind::kCompute;
  }
  activity.context.stack = model_.contexts().stack_of(kernel, activity.context.stack);
}

void ActivityReader::describe(const Dispatch& kernel, Activity& activity) {
  describe_kernel(kernel, activity);
  activity.is_serialized = kernel.timing == Timing::kSerialized;
  if (kernel.captured_ranges != 0) {
    activity.context.captured_ranges = model_.contexts().captured_ranges_of(kernel);
    activity.context = model_.contexts().merged(activity.context);
  }
}

void ActivityReader::describe(const Launch& unfinished, Activity& activity) {
  describe_kernel(unfinished, activity);
}

void ActivityReader::describe(const Copy& copy, Activity& activity) {
  describe_work(copy, activity);
  activity.name = model_.names().of(copy.direction);
  activity.is_migration = copy.migration != Migration::kNone && copy.migration != Migration::kPrefetch;
  // Pages that the host's own faults fetch hold up no kernel.
  if (copy.migration == Migration::kEviction ||
      (copy.migration == Migration::kPageFault && copy.direction != Direction::kDeviceToHost))
    activity.kind = ActivityKind::kPageFault;
  activity.is_pageable = copy.host_memory == HostMemory::kPageable;
  if (copy.host_memory == HostMemory::kUnknown && copy.name &&
      model_.names().meaning(copy.name).is_pageable_copy) {
    activity.is_pageable = true;
    activity.evidence = Evidence::kInferred;
  }
}

void ActivityReader::describe(const Fill& fill, Activity& activity) {
  describe_work(fill, activity);
  activity.name = model_.names().of_fill();
}

Context ActivityReader::context_of(const Allocation& allocation) {
  const Call* call = calls_.find(trace::call_key(allocation));
  Context context =
      hosts_[allocation.process].at(call != nullptr ? Moment::of(*call) : Moment::of(allocation)).context;
  if (call != nullptr) context.stack = model_.contexts().stack_of(*call, context.stack);
  return context;
}

}  // namespace gputap::model

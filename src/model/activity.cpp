#include "model/activity.h"

namespace gputap::model {

void ActivityReader::take_signature(const auto& record, Activity& activity) const {
  const RecordedSignature own = model_.contexts().signature_of(record);
  if (own.id == 0) return;
  activity.signature = own.id;
  activity.signature_evidence = own.evidence;
  activity.context.operation = model_.signatures().name_of(own.id);
}

void ActivityReader::describe_call(const Call& call, Activity& activity) {
  HostReader& host = hosts_[call.process];
  const ContextChange& at = host.at(Moment::of(call));
  if (at.follows_stream_wait) activity.wait = {Evidence::kInferred};
  activity.context = at.context;
  activity.signature = at.signature;
  model_.contexts().place(call, activity.context);
  take_signature(call, activity);
  activity.context.phase = host.phase_of(activity.context.stack, call.begin.value, call.thread);
  activity.call = {end_of(call), model_.names().of(call.name), activity.context};
  activity.step = step_ = model_.step_at(call.process, call.begin.value, step_);
}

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
  if (call == nullptr) {
    activity.step = step_ = model_.step_at(record.process, begin_of(record), step_);
    return;
  }
  describe_call(*call, activity);
  // A graph's many pieces of work are not each the first of the operator that launched it.
  if (record.graph_node != 0) activity.signature = 0;
}

void ActivityReader::describe(const Call& call, Activity& activity) {
  activity.time = {begin_of(call), end_of(call)};
  activity.device = {call.process, call.backend, 0};
  activity.name = model_.names().of(call.name);
  describe_call(call, activity);
}

void ActivityReader::describe_kernel(const auto& kernel, Activity& activity) {
  describe_work(kernel, activity);
  const Names::Meaning meaning = model_.names().meaning(kernel.name);
  activity.name = model_.names().of(kernel.name);
  activity.kind = ActivityKind::kCommunication;
  // A graph's launch has many kernels and many collectives, so names spare most of the search.
  const auto collectives = has_collectives_ && (kernel.graph_node == 0 || meaning.communicates)
                               ? collectives_.of(trace::call_key(kernel), kernel.graph_node)
                               : std::span<const Collective* const>();
  if (!collectives.empty()) {
    const Collective& first = *collectives[0];
    activity.is_point_to_point = is_point_to_point(kinds_.of(first.name));
    activity.collective = {first.communicator, first.sequence, first.correlation, first.graph_node};
  } else if (meaning.communicates) {
    activity.evidence = Evidence::kInferred;
    activity.is_point_to_point = meaning.is_point_to_point;
  } else {
    activity.kind = ActivityKind::kCompute;
  }
  take_signature(kernel, activity);
  if (model_.contexts().place(kernel, activity.context) && (kernel.graph_node != 0 || !activity.call)) {
    const uint64_t launched = activity.call ? activity.call->end_ns - 1 : begin_of(kernel);
    activity.context.phase = hosts_[kernel.process].phase_of(activity.context.stack, launched);
  }
}

void ActivityReader::describe(const Dispatch& kernel, Activity& activity) {
  describe_kernel(kernel, activity);
  activity.timing = kernel.timing;
  if (kernel.captured_ranges != 0) {
    activity.context.captured_ranges = model_.contexts().captured_ranges_of(kernel);
    activity.context = model_.contexts().merged(activity.context);
  }
  describe_compiled(activity);
}

void ActivityReader::describe(const Launch& unfinished, Activity& activity) {
  describe_kernel(unfinished, activity);
  describe_compiled(activity);
}

void ActivityReader::describe(const Copy& copy, Activity& activity) {
  describe_work(copy, activity);
  activity.name = model_.names().of(copy.direction);
  describe_compiled(activity);
  if (copy.direction == Direction::kHostToDevice && copy.migration == Migration::kNone &&
      activity.step != 0 && activity.context.phase == Phase::kOther && model_.phases(copy.process).is_known)
    activity.context.phase = Phase::kData;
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
  describe_compiled(activity);
}

void ActivityReader::describe(const Allocation& allocation, Activity& activity) {
  activity.time = {allocation.time.value, allocation.time.value};
  activity.device = {allocation.process, allocation.backend, 0};
  if (allocation.action != MemoryAction::kFree) activity.context = context_of(allocation);
  activity.step = step_ = model_.step_at(allocation.process, allocation.time.value, step_);
}

Context ActivityReader::context_of(const Allocation& allocation) {
  const Call* call = calls_.find(trace::call_key(allocation));
  HostReader& host = hosts_[allocation.process];
  Context context = host.at(call != nullptr ? Moment::of(*call) : Moment::of(allocation)).context;
  if (call != nullptr) {
    model_.contexts().place(*call, context);
    context.phase = host.phase_of(context.stack, call->begin.value, call->thread);
  } else {
    const bool has_frame = model_.contexts().place(allocation, context);
    context.phase = has_frame ? host.phase_of(context.stack, allocation.time.value,
                                              allocation.thread != 0 ? allocation.thread : Maybe32())
                              : host.phase_at(allocation.time.value);
  }
  return context;
}

}  // namespace gputap::model

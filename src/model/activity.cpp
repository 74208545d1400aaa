#include "model/activity.h"

namespace gputap::model {

HostReader& ActivityReader::host(uint32_t process) {
  if (latest_ == nullptr || latest_->first != process)
    latest_ = &*hosts_.try_emplace(process, model_, process).first;
  return latest_->second;
}

Activity ActivityReader::describe_work(const auto& record) {
  Activity activity{.time{begin_of(record), end_of(record)},
                    .device{record.process, record.backend, 0},
                    .kind = ActivityKind::kCopy,
                    .call = calls_.find(trace::call_key(record)),
                    .own_begin = begin_of(record)};
  if constexpr (requires { record.queue; }) {
    std::get<2>(activity.device) = record.agent;
    activity.queue = record.queue;
  }
  if (activity.call != nullptr) {
    const ContextChange at = host(record.process).at(*activity.call);
    activity.context = activity.call_context = at.context;
    if (at.follows_stream_wait) activity.wait = {Evidence::kInferred};
  }
  activity.step = step_ = model_.step_at(
      record.process, activity.call != nullptr ? activity.call->begin.value : activity.time.begin, step_);
  return activity;
}

Activity ActivityReader::describe_kernel(const auto& kernel) {
  Activity activity = describe_work(kernel);
  const Names::Meaning meaning = model_.names().meaning(kernel.name);
  activity.name = model_.names().of(kernel.name);
  activity.collective = collectives_.find(trace::call_key(kernel));
  // A graph's launch has kernels of every kind, and only their names tell which of them are its collectives.
  if (activity.collective != nullptr && kernel.graph_node != 0 && !meaning.communicates)
    activity.collective = nullptr;
  activity.kind = activity.collective != nullptr || meaning.communicates ? ActivityKind::kCommunication
                                                                         : ActivityKind::kCompute;
  if (activity.collective != nullptr) {
    const std::string_view function = model_.trace().string(activity.collective->name);
    activity.is_point_to_point = function == "send" || function == "recv";
  } else if (meaning.communicates) {
    activity.evidence = Evidence::kInferred;
    activity.is_point_to_point = meaning.is_point_to_point;
  }
  if (const StackId own = model_.contexts().stack_of(kernel.process, kernel.frame))
    activity.context.stack = own;
  return activity;
}

Activity ActivityReader::describe(const Dispatch& kernel) {
  Activity activity = describe_kernel(kernel);
  if (kernel.captured_ranges != 0) {
    activity.context.captured_ranges = model_.contexts().ranges_of(kernel.process, kernel.captured_ranges);
    activity.context = model_.contexts().merged(activity.context);
  }
  return activity;
}

Activity ActivityReader::describe(const Launch& unfinished) { return describe_kernel(unfinished); }

Activity ActivityReader::describe(const Copy& copy) {
  Activity activity = describe_work(copy);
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
  return activity;
}

Activity ActivityReader::describe(const Fill& fill) {
  Activity activity = describe_work(fill);
  activity.name = model_.names().of_fill();
  return activity;
}

Context ActivityReader::context_of(const Allocation& allocation) {
  const Call* call = calls_.find(trace::call_key(allocation));
  return call != nullptr ? host(allocation.process).at(*call).context
                         : host(allocation.process).at(allocation);
}

}  // namespace gputap::model

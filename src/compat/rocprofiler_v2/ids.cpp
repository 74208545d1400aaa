#include "compat/rocprofiler_v2/ids.h"

#include <utility>

#include "base/per_process.h"
#include "compat/rocprofiler_v2/failure.h"

namespace gputap::rocprofiler_v2 {

Ids& ids() { return per_process<Ids>(); }

uint64_t Ids::Names::number_of(const char* name) {
  const auto [entry, is_new] = numbers.try_emplace(name, names.size() + 1);
  if (is_new) names.push_back(name);
  return entry->second;
}

Ids::OfDispatch Ids::of_dispatch(const gputap_dispatch_t& dispatch) {
  const std::lock_guard lock(mutex_);
  Queue& queue = queues_[dispatch.queue];
  if (std::exchange(queue.last_dispatch, dispatch.id) != dispatch.id) ++queue.dispatches;
  const uint64_t name = kernels_.number_of(dispatch.symbol != nullptr ? dispatch.symbol : "(unnamed)");
  return {name << kDispatchBits | dispatch.id, queue.dispatches - 1};
}

uint64_t Ids::of_counter(const char* name) {
  const std::lock_guard lock(mutex_);
  return counters_.number_of(name);
}

void Ids::note_queue(uint32_t queue) {
  const std::lock_guard lock(mutex_);
  queues_.try_emplace(queue);
}

const char* Ids::kernel_name(uint64_t kernel) {
  const std::lock_guard lock(mutex_);
  const char* name = kernels_.at(kernel >> kDispatchBits);
  require(name != nullptr, "no record had that kernel", ROCPROFILER_STATUS_ERROR_KERNEL_NOT_FOUND);
  return name;
}

const char* Ids::counter_name(uint64_t counter) {
  const std::lock_guard lock(mutex_);
  const char* name = counters_.at(counter);
  require(name != nullptr, "no record had that counter", ROCPROFILER_STATUS_ERROR_COUNTER_NOT_FOUND);
  return name;
}

bool Ids::has_queue(uint64_t queue) {
  const std::lock_guard lock(mutex_);
  return queues_.contains(queue);
}

}  // namespace gputap::rocprofiler_v2

#include "inject/core/dependencies.h"

#include <utility>

#include "inject/core/window.h"

namespace gputap::inject {

std::unique_lock<std::mutex> EventRecords::lock_for_this_window() {
  std::unique_lock lock(mutex_);
  if (const uint32_t changes = coverage_changes(); std::exchange(coverage_changes_, changes) != changes) {
    newer_.clear();
    older_.clear();
  }
  return lock;
}

void EventRecords::note(const void* event, uint64_t correlation) {
  const auto lock = lock_for_this_window();
  if (newer_.size() >= kKept) older_ = std::exchange(newer_, {});
  newer_[event] = correlation;
}

void EventRecords::forget(const void* event) {
  const auto lock = lock_for_this_window();
  newer_.erase(event);
  older_.erase(event);
}

uint64_t EventRecords::latest(const void* event) {
  const auto lock = lock_for_this_window();
  for (const auto* records : {&newer_, &older_}) {
    if (const auto found = records->find(event); found != records->end()) return found->second;
  }
  return 0;
}

}  // namespace gputap::inject

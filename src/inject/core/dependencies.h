// What back ends share to record which work waited for which.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "inject/core/agent.h"

namespace gputap::inject {

// A call that is in the trace, and has just returned.
struct EndedCall {
  Time end;
  uint64_t correlation = 0;
  Backend backend{};
};

// Whether calls are recorded, without which a dependency has nothing to belong to.
inline bool are_dependencies_wanted() { return api_level() != wire::ApiLevel::kNone; }

// For an EventRecord, StreamWait or Synchronization of a call that succeeded. It takes the call's end, so
// that a slice or a flight recording keeps both or neither.
template <class Dependency>
void write_dependency(const EndedCall& call, Dependency dependency) {
  dependency.time = call.end;
  dependency.correlation = call.correlation;
  dependency.backend = call.backend;
  if (Writer out; out) out.write(dependency);
}

// For each of a runtime's events, the correlation of the call that last recorded it. Any thread.
//
// A pause empties it, since a back end may not see the calls that are made in one.
class EventRecords {
 public:
  // Programs leak events, so only that many of the latest are sure to be kept.
  static constexpr size_t kKept = size_t{1} << 17;

  void note(const void* event, uint64_t correlation);
  // It was destroyed, or was recorded in a way that the trace does not show, as in a capture.
  void forget(const void* event);
  // 0 where it is not known.
  uint64_t latest(const void* event);

 private:
  std::unique_lock<std::mutex> lock_for_this_window();

  std::mutex mutex_;
  uint32_t coverage_changes_ = 0;
  std::unordered_map<const void*, uint64_t> newer_;
  std::unordered_map<const void*, uint64_t> older_;
};

}  // namespace gputap::inject

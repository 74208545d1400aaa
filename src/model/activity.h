// A piece of device work, with all that is known of it.
#pragma once

#include <map>
#include <optional>

#include "model/host_reader.h"
#include "trace/join.h"

namespace gputap::model {

// Where several are under way, the device's time is the first's. Its kernels stand still while pages move for
// them.
enum class ActivityKind : uint8_t { kPageFault, kCompute, kCommunication, kCopy };
inline constexpr size_t kActivityKindCount = 4;

// Its queue had been told to wait for an event.
struct EventWait {
  Evidence evidence{};
  // The work that the event followed, where that is known.
  NameId awaited = 0;
  // When the event had surely completed.
  uint64_t over_by_ns = UINT64_MAX;
};

// Its pointers are valid until its reader gives the next.
struct Activity {
  uint32_t process() const { return std::get<0>(device); }

  trace::Interval time;
  trace::DeviceKey device;
  uint32_t queue = 0;
  NameId name = 0;
  ActivityKind kind{};
  // That it communicates, or that its memory is pageable.
  Evidence evidence{};
  bool is_pageable = false;
  bool is_migration = false;
  // It communicates with one other rank, and so says nothing of the rest.
  bool is_point_to_point = false;
  // Null where the trace has none.
  const Call* call = nullptr;
  const Collective* collective = nullptr;
  // Its call's, but for the stack and ranges with which a graph's kernel was captured.
  Context context;
  Context call_context;
  StepId step = 0;

  // Only an ActivityScan gives these in full.
  // A kernel that began while the one before it on its queue ran on has waited for that one's end.
  uint64_t own_begin = 0;
  std::optional<EventWait> wait;
};

// For one thread. It takes rows in any order, and is quickest in that of time.
class ActivityReader {
 public:
  explicit ActivityReader(const Model& model)
      : model_(model), calls_(model.trace()), collectives_(model.trace()) {}

  Activity describe(const Dispatch& kernel);
  Activity describe(const Copy& copy);
  Activity describe(const Fill& fill);
  // It has no end, device or queue.
  Activity describe(const Launch& unfinished);
  Context context_of(const Allocation& allocation);

  HostReader& host(uint32_t process);

 private:
  Activity describe_work(const auto& record);
  Activity describe_kernel(const auto& kernel);

  const Model& model_;
  trace::Join<Call> calls_;
  trace::Join<Collective> collectives_;
  std::map<uint32_t, HostReader> hosts_;
  std::pair<const uint32_t, HostReader>* latest_ = nullptr;
  StepId step_ = 0;
};

}  // namespace gputap::model

// A piece of device work, with all that is known of it.
#pragma once

#include <optional>

#include "model/host_reader.h"
#include "trace/join.h"
#include "trace/kernel_collectives.h"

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

struct LaunchCall {
  uint64_t end_ns = 0;
  NameId name = 0;
  // Without the stack and ranges with which a graph's kernel was captured.
  Context context;
};

// The first that its kernel does, and the keys that find all.
struct CollectiveRef {
  uint32_t communicator = 0;
  Maybe64 sequence;
  uint64_t correlation = 0;
  uint64_t graph_node = 0;
};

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
  Timing timing{};
  // Dispatch's, Copy's or Fill's.
  trace::TableId table = 0;
  Maybe64 bytes;
  std::optional<LaunchCall> call;
  // Its communicator is 0 where the trace does not record one.
  CollectiveRef collective;
  Context context;
  SignatureId signature = 0;
  // Inferred where it was learned from another step.
  Evidence signature_evidence{};
  StepId step = 0;

  // Only `scan_activities` gives these in full.
  // A kernel that began while the one before it on its queue ran on has waited for that one's end.
  uint64_t own_begin = 0;
  std::optional<EventWait> wait;
};

// For one thread. It takes rows in any order, and is quickest in that of time.
class ActivityReader {
 public:
  explicit ActivityReader(const Model& model)
      : model_(model), calls_(model.trace()), collectives_(model.trace()) {}

  // Each fills in a blank one, since making and copying it would take as long as all the rest.
  void describe(const Dispatch& kernel, Activity& activity);
  void describe(const Copy& copy, Activity& activity);
  void describe(const Fill& fill, Activity& activity);
  // It has only its time, process, name, context, signature and step.
  void describe(const Call& call, Activity& activity);
  // It has no end, device or queue.
  void describe(const Launch& unfinished, Activity& activity);
  void describe(const Allocation& allocation, Activity& activity);

  Activity describe(const auto& record) {
    Activity activity;
    describe(record, activity);
    return activity;
  }

  Context context_of(const Allocation& allocation);

 private:
  template <class Record>
  void describe_work(const Record& record, Activity& activity);
  void describe_call(const Call& call, Activity& activity);
  void take_signature(const auto& record, Activity& activity) const;
  void describe_kernel(const auto& kernel, Activity& activity);
  void describe_compiled(Activity& activity) const {
    model_.compiled_work().describe(model_.hosts().histories[activity.process()].compilations, activity);
  }

  const Model& model_;
  trace::Join<Call> calls_;
  trace::KernelCollectives collectives_;
  CollectiveKinds kinds_{model_.trace()};
  bool has_collectives_ = !model_.trace().id_places(trace::kTableId<Collective>).empty();
  HostReaders hosts_{model_};
  StepId step_ = 0;
};

}  // namespace gputap::model

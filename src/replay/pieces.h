// What a replay can change: the devices' work, and the time of the threads that gave it.
#pragma once

#include <cstdint>

#include "model/activity.h"

namespace gputap::replay {

// A place in one of a graph's lists.
using Index = uint32_t;
inline constexpr Index kNone = UINT32_MAX;

struct Work {
  model::Activity activity;
  // Without its wait for the kernel ahead of it, and of a collective without that for the other ranks.
  double ns = 0;
  // The part of that in which pages moved for its device.
  double stalled_ns = 0;
  // Of a kernel. 0 where they are not known.
  uint64_t workgroups = 0;
  uint32_t workgroup_size = 0;
  // The HostTime of its call, which a graph's pieces share. kNone where that lies before the sample.
  Index call = kNone;
  bool is_in_graph = false;
  // Else it only leads up to the steps that are measured. A change should be made to it all the same.
  bool is_measured = false;
};

enum class HostKind : uint8_t {
  // The program's own code, from one call to the next.
  kBetweenCalls,
  // The same, for longer than it takes from one launch to the next.
  kSilence,
  kCompilation,
  // In a collective of the hosts.
  kOtherRanks,
  // The rest are calls. None holds the time in which it waited, for a device or for room in a queue.
  kLaunch,
  kSlowLaunch,
  kCopy,
  // A synchronisation, or the second half of a copy that blocks.
  kWait,
  kAllocation,
  kCodeLoading,
};

struct HostTime {
  bool is_call() const { return kind >= HostKind::kLaunch; }

  trace::Interval time;
  // Of the time between calls, that of the next call, unless the thread was seen elsewhere.
  model::Context context;
  double ns = 0;
  // The part of that which recording added.
  double recording_ns = 0;
  // For how long it waited before that.
  double waited_ns = 0;
  uint32_t process = 0;
  uint32_t thread = 0;
  // Of the call, or of the compiler.
  model::NameId name = 0;
  model::StepId step = 0;
  // The call that it is, or leads up to, and that one's first work or kNone.
  Index call = kNone;
  Index work = kNone;
  HostKind kind{};
  model::Evidence evidence{};
  bool is_measured = false;
};

}  // namespace gputap::replay

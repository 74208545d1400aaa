// What one process's threads were inside, and when they had a reason not to feed their devices.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <compare>
#include <vector>

#include "model/compilations.h"
#include "model/contexts.h"
#include "model/evidence.h"
#include "model/operator_calls.h"
#include "trace/interval.h"
#include "trace/spool.h"

namespace gputap::model {

// A call's or an allocation's place in trace::Order, within its process.
struct Moment {
  auto operator<=>(const Moment&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm

  static Moment of(const Call& call) { return {begin_of(call), ~end_of(call), call.thread}; }
  static Moment of(const Allocation& allocation) {
    return {begin_of(allocation), ~end_of(allocation), UINT64_MAX};
  }

  uint64_t begin = 0;
  uint64_t inverted_end = 0;
  uint64_t thread = 0;
};

// It holds for every call and allocation until the next.
struct ContextChange {
  Moment from;
  // Its stack is from PythonCalls. A call's own frame goes before that.
  Context context;
  // From Operator rows. A call's own goes before it.
  SignatureId signature = 0;
  // Inferred, where the trace has no StreamWaits: the thread's first launch since it made a stream wait.
  bool follows_stream_wait = false;
};

// It holds for that thread until the next.
struct PhaseChange {
  uint64_t from_ns = 0;
  uint32_t thread = 0;
  Phase phase{};
};

enum class DelayKind : uint8_t {
  kAllocation,
  kCodeLoading,
  // A launch call that took far longer than they do.
  kSlowLaunch,
  // The host made no call for longer than it takes from one launch to the next.
  kSilence,
  // The same, inside a collective.
  kOtherRanks,
  // The host waited for a device, and lost a lead as long as that. It lasts until the host has had that time
  // back.
  kLostLead,
  kCompilation,
};

struct Delay {
  trace::Interval time;
  Context context;
  // Of the call, where it is one, or of the compiler.
  NameId name = 0;
  DelayKind kind{};
  // Inferred are a loop of queries, and the stack of a silence that no sample saw.
  Evidence evidence{};
  // When its call began, or the middle of a silence.
  uint64_t called_ns = time.begin;
};

// Where a thread's Python was seen outside any call, and for how long.
struct Sighting {
  StackId stack = 0;
  trace::Interval time;
};

// What recording added to the host. It holds until the next.
struct AddedTime {
  uint64_t from = 0;
  double ns_for_each_launch = 0;
};

struct HostHistory {
  explicit HostHistory(trace::SpoolSpace& space)
      : contexts(space),
        phases(space),
        operator_calls(space),
        slow_calls(space),
        silences(space),
        lost_leads(space),
        compiling(space),
        overheads(space),
        waits(space) {}

  trace::Spool<ContextChange> contexts;
  trace::Spool<PhaseChange> phases;
  // Only where the process gave no device any work.
  trace::Spool<OperatorCall> operator_calls;
  // Each in order, and apart.
  trace::Spool<Delay> slow_calls;
  trace::Spool<Delay> silences;
  trace::Spool<Delay> lost_leads;
  trace::Spool<Delay> compiling;
  std::vector<Compilation> compilations;
  trace::Spool<AddedTime> overheads;
  // Only with overheads: the waits for a device that did not return at once, in order and apart.
  trace::Spool<trace::Interval> waits;
  // Nobody sampled most short silences. Those that end in the same call as sampled ones are taken to be like
  // most of them. By the stack of that call.
  boost::unordered_flat_map<StackId, StackId> likely_stacks;
  // Of the thread that called last and has been seen since. No stack where there is none.
  Sighting last_sighting;
};

}  // namespace gputap::model

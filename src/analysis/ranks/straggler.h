// Who kept the other ranks waiting, and why.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/ranks/differences.h"
#include "analysis/ranks/lateness.h"
#include "analysis/ranks/ranks.h"

namespace gputap::analysis {

struct Straggler {
  struct Wait {
    ProcessRef who;
    uint64_t waited_ns = 0;
    // The rounds in which it had the most work of its own.
    uint64_t last = 0;
  };

  // A communicator that waits for one of its members.
  struct Hop {
    model::GroupId group = 0;
    ProcessRef late;
    // That is the straggler, or one as late.
    bool is_first_hand = false;
  };

  uint32_t process = 0;
  ProcessRef who;
  // "kernels", "ranges" or "samples": what showed the waiting. Samples give no counts.
  std::string_view shown_by;
  // Recorded, where the trace says which ranks each collective had.
  model::Evidence evidence{};
  uint64_t collectives = 0;
  // The mean of those who waited for it.
  uint64_t waited_ns = 0;
  // By which its own work takes longer than the median rank's, and that as a share of its time.
  uint64_t excess_ns = 0;
  double share = 0;
  // That were compared. 0 where those are not steps.
  uint64_t steps = 0;
  // One of its rounds.
  trace::Interval example;
  std::vector<Wait> ranks;
  std::vector<ProcessRef> equally_late;
  std::vector<Difference> causes;
  // Those in which it is late itself, and then those in which the ranks that waited there are.
  std::vector<Hop> path;
};

struct RankFacts {
  const model::Model& model;
  std::span<const Rank> ranks;
  std::span<const TelemetrySummary> telemetry;
};

// Of a job that has one.
Straggler describe_straggler(const RankFacts& facts, const Lateness& lateness, std::span<const Rounds> rounds,
                             const Waits& waits, bool shares_device);

// Where the ranks communicate on their hosts, and only their stacks show it. `span_ns` is the time of one.
std::optional<Straggler> find_sampled_straggler(const RankFacts& facts, double span_ns);

}  // namespace gputap::analysis

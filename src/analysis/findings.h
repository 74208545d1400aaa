// What to fix, and what fixing it would save.
#pragma once

#include <string>
#include <vector>

#include "analysis/cost_table.h"
#include "analysis/steps.h"

namespace gputap::analysis {

// What costs less of the time than this is not worth a finding.
inline constexpr double kLeastFindingShare = 0.05;

struct Finding {
  enum class Kind : uint8_t {
    kDeviceFault,
    kOutOfMemory,
    kHang,
    kStraggler,
    kSynchronization,
    kHostBusy,
    kSlowLaunches,
    kSmallKernels,
    kPageableCopies,
    kPageMigration,
    kExposedCopies,
    kExposedCommunication,
    kAllocation,
    kCodeLoading,
    kCompilation,
    kStreamWait,
  };

  // It happened once, and is no cost of every step.
  struct Pause {
    // 0 where the findings are not of steps.
    model::StepId step = 0;
    // Of the process that it held up longest.
    uint64_t duration_ns = 0;
  };

  // What its remedy would save: of a steady step where the findings are of those, else of the trace.
  struct Gain {
    uint64_t ns = 0;
    uint64_t low_ns = 0;
    uint64_t high_ns = 0;
    // What that takes now, without recording.
    uint64_t of_ns = 0;
  };

  // A stretch of the trace that shows it.
  struct Example {
    ProcessRef who;
    // From the start of the trace.
    trace::Interval time;
  };

  // The others say what went wrong.
  bool has_cost() const { return kind > Kind::kHang; }

  Kind kind{};
  // In the steady steps where the findings are of those, else in the whole trace.
  uint64_t cost_ns = 0;
  double share = 0;
  model::Evidence evidence{};
  // The call, kernel or copy at the costliest site.
  std::string name;
  // The costliest first.
  std::vector<std::pair<model::Site, uint64_t>> sites;
  std::optional<Pause> pause;
  // Where nearly all of it falls in a few slow steps, their number. Else 0.
  uint64_t slow_steps = 0;
  // Beneath the costliest site, the costliest first.
  std::vector<std::pair<model::Place, uint64_t>> library_lines;
  // Absent where it cannot be told.
  std::optional<Gain> gain;
  std::optional<Example> example;
};

// Of the steady `steps`, or without them of the whole trace. The costliest first.
std::vector<Finding> find_costs(const model::Model& model, const CostTable& table, const Steps* steps);

}  // namespace gputap::analysis

// What to fix, and what fixing it would save.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "analysis/cost_table.h"
#include "analysis/steps.h"

namespace gputap::analysis {

// What costs less of the time than this is not worth a finding.
inline constexpr double kLeastFindingShare = 0.05;
inline constexpr size_t kListedSites = 3;
// Pinning gains nothing for the few bytes of a scalar.
inline constexpr int64_t kLongestSmallCopyNs = 20'000;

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
    kShortSteps,
    kImbalance,
    kPipelineBubble,
    // The rest are of a GPU that is busy.
    kSlowPrecision,
    kNoMixedPrecision,
    kUnfusedAttention,
    kLayoutConversion,
    kUnfusedOptimizer,
    kUnfusedKernels,
    kMisalignedShapes,
    kSmallGrids,
    kThrottling,
  };

  // Where a kind has several.
  enum class Remedy : uint8_t {
    kUsual,
    kTf32,
    kBfloat16,
    kFloat16,
    kCompile,
    kGraph,
    // One operation in place of a loop of them.
    kBatch,
    kStaticCache,
    // Larger micro-batches.
    kFewerPasses,
    kWorkers,
    kMoreWorkers,
    // The framework has fused attention, and could not use it.
    kFitAttention,
    // The kernel is a framework's, whose grid follows from the shapes.
    kReshape,
    kPowerLimit,
    kCooling,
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

  // Another remedy, which gains less or asks for more.
  struct Alternative {
    Remedy remedy{};
    Gain gain;
  };

  // A stretch of the trace that shows it.
  struct Example {
    static Example of(const trace::Trace& trace, uint32_t process, trace::Interval time) {
      const uint64_t begin = time.begin - std::min(time.begin, trace.axis().begin_ns);
      return {ProcessRef::of(trace, process), {begin, begin + time.ns()}};
    }

    ProcessRef who;
    // From the start of the trace.
    trace::Interval time;
  };

  // The others say what went wrong.
  bool has_cost() const { return kind > Kind::kHang; }
  bool is_of_busy_gpu() const { return kind >= Kind::kSlowPrecision; }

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
  // It is inferred because its kernels have no operators.
  bool rests_on_names = false;
  Remedy remedy{};
  std::optional<Alternative> alternative;
  // The size, grid, clock or number of workers that it has, and the one that it should have. 0 is unknown.
  uint64_t present = 0;
  uint64_t wanted = 0;
  // In a step, or without steps in the trace: the kernels or the calls that it is about.
  uint64_t count = 0;
};

// Of the steady `steps`, or without them of the whole trace. The costliest first.
std::vector<Finding> find_costs(const model::Model& model, const CostTable& table, const Steps* steps);

}  // namespace gputap::analysis

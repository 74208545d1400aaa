// How long each step took, and which are steady.
#pragma once

#include <span>
#include <vector>

#include "analysis/durations.h"
#include "model/activity.h"

namespace gputap::analysis {

// It lasts from the end of the device work of the step before it to the end of its own, so steps add up.
struct StepTime {
  uint32_t process = 0;
  model::StepId step = 0;
  uint64_t duration_ns = 0;
  // All that is booked to it lies in here.
  trace::Interval reach;
};

// Of one process. Steps that gave the devices no work are left out.
struct StepLog {
  std::span<const StepTime> steady() const { return std::span(whole).subspan(warm_up); }

  std::vector<StepTime> whole;
  size_t warm_up = 0;
  // The last, where its work had not all been collected.
  std::optional<StepTime> partial;
  uint64_t median_ns = 0;
  // A steady step that takes longer stands out.
  uint64_t slow_above_ns = 0;
};

class StepTimes {
 public:
  explicit StepTimes(const model::Model& model)
      : model_(model), processes_(model.trace().processes().size()) {}

  // In order of begin. `idle_from` is when its device had last been busy.
  void add(const model::Activity& activity, uint64_t idle_from);

  // Of the processes that have steps.
  std::vector<StepLog> finish() const;

 private:
  struct Work {
    uint64_t count = 0;
    // Where no step comes just before it, its own begins here.
    uint64_t begin_ns = 0;
    trace::Interval reach = trace::kNoTime;
  };

  struct ProcessWork {
    // By step.
    std::vector<Work> steps;
    uint64_t outside_end_ns = 0;
  };

  StepLog log_of(uint32_t process) const;

  const model::Model& model_;
  std::vector<ProcessWork> processes_;
};

}  // namespace gputap::analysis

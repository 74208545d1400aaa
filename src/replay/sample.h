// Which parts of a trace are replayed, so that time and memory do not grow with it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/model.h"

namespace gputap::replay {

// Of calls and pieces of work together.
inline constexpr uint64_t kDefaultEvents = 120'000;

// A process that has steps.
struct Subject {
  uint32_t process = 0;
  // In order, and at least one.
  std::vector<model::StepId> steady;
  // Of each of those, and their mean.
  std::vector<double> durations_ns;
  double step_ns = 0;
};

// What one process's threads did in a stretch of time, with the work that they gave then.
struct Window {
  uint32_t process = 0;
  // What lies before the first bound only leads up to the rest, and brings a changed job to its steady state.
  uint64_t from = 0;
  // Each two in a row hold a step, or without steps there are two.
  std::vector<uint64_t> bounds;
  // 0 where they hold none.
  model::StepId first_step = 0;
};

struct Sample {
  // The windows of one passage are replayed together, since their collectives join them.
  std::vector<std::vector<Window>> passages;
  bool is_of_steps = false;
  // Where the windows hold only parts of the steps or of the trace, the time that they stand for. Else 0.
  double stands_for_ns = 0;
  // Of the subject that has the most.
  uint64_t steady_steps = 0;
  uint64_t subjects = 0;
};

struct SampleOptions {
  // The processes that a sample of the ranks must have.
  std::span<const uint32_t> needed;
  uint64_t events = kDefaultEvents;
};

Sample sample_steps(const model::Model& model, std::vector<Subject> subjects,
                    const SampleOptions& options = {});
Sample sample_trace(const model::Model& model, const SampleOptions& options = {});

}  // namespace gputap::replay

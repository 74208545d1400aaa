// Books one process's time step by step, and keeps the details of only a few steps.
#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <vector>

#include "analysis/answers/answers.h"

namespace gputap::analysis {

inline constexpr size_t kMaxListedSteps = 4096;

// A step lasts from the end of the device work of the step before it to the end of its own, so steps add up.
class StepLog {
 public:
  // The `torn` steps are left out.
  StepLog(Ledger& ledger, Steps& all, size_t max_sample, const std::set<uint32_t>& torn)
      : ledger_(ledger), all_(all), max_sample_(max_sample), torn_(torn) {}

  // When the first step began. 0 before that.
  uint64_t first_ns() const { return first_ns_; }
  void begin_at(uint64_t time) { first_ns_ = ended_ns_ = time; }
  uint32_t latest() const { return open_.empty() ? 0 : open_.back().step; }
  // Its work is the first after a pause.
  void resume_at(uint32_t step, uint64_t time) {
    if (step != 0) open_step(step).resumed_ns = time;
  }

  // `step` counts from 1, and is 0 for what is in none. `end_ns` is that of device work, or 0.
  void book(uint32_t step, const Cause& cause, const Amount& amount, uint64_t end_ns = 0) {
    const uint32_t cell = ledger_.cell_of(cause);
    ledger_.cells[cell].all.add(amount);
    if (step == 0) return ledger_.cells[cell].unsteady.add(amount);
    OpenStep& open = !open_.empty() && open_.back().step == step ? open_.back() : open_step(step);
    open.bookings.push_back({cell, amount});
    open.end_ns = std::max(open.end_ns, end_ns);
    if (open.bookings.size() > 4 * ledger_.cells.size() + 4096) ledger_.condense(open.bookings);
  }

  // Of steps found from a pattern: all but the last, and that too if it has as much work as the one before.
  uint32_t whole_steps_of_pattern() const;
  // Adds its steady steps to all the processes'. Gives its slow ones, whose differences need those.
  std::vector<StepRecord> finish(uint32_t whole_steps);

 private:
  struct OpenStep {
    uint32_t step = 0;
    uint64_t end_ns = 0;
    std::vector<Booking> bookings;
    uint64_t resumed_ns = 0;
  };

  OpenStep& open_step(uint32_t step);
  void close_oldest();
  void keep(StepRecord& step);
  void add_steady(uint64_t duration_ns);
  void set_aside(const std::vector<Booking>& bookings);

  Ledger& ledger_;
  Steps& all_;
  size_t max_sample_;
  const std::set<uint32_t>& torn_;
  // Work on different streams finishes out of order.
  std::deque<OpenStep> open_;
  std::vector<Booking> spare_;
  uint64_t first_ns_ = 0;
  uint64_t ended_ns_ = 0;

  std::vector<uint64_t> listed_ns_;
  Durations durations_;
  // The first steps, which may turn out to be warm-up; every `stride_`th of the others; and the slowest of
  // those.
  std::vector<StepRecord> head_;
  std::vector<StepRecord> sample_;
  uint64_t stride_ = 1;
  std::vector<StepRecord> slowest_;
};

// Once every log has finished. `slow` holds what they gave.
void conclude_steps(Steps& steps, const Ledger& ledger, std::vector<std::pair<Who, StepRecord>> slow);

}  // namespace gputap::analysis

// The iterations of each process's program.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "model/evidence.h"
#include "model/names.h"
#include "trace/range_names.h"
#include "trace/trace.h"

namespace gputap::model {

enum class StepSource : uint8_t { kRanges, kOptimizer, kLaunches, kDecode };

inline std::string_view key_of(StepSource source) {
  constexpr std::array<std::string_view, 4> kKeys{"ranges", "optimizer", "launches", "decode"};
  return kKeys[static_cast<size_t>(source)];
}

// From 1 in each process. 0 is none.
using StepId = uint32_t;

struct ProcessSteps {
  StepSource source{};
  Evidence evidence = Evidence::kInferred;
  // Of the ranges, as `without_ids` gives it. Else of the kernel or function that marks a step.
  std::string name;
  // Whole steps only: in order, and apart. Work belongs to the one in which its call began, or without a call
  // it began itself, and between two to the next. A span does not hold its `end`.
  std::vector<trace::Interval> spans;
  // When each evaluation and prefill began, in order. With one between two steps, what lies there is
  // neither's.
  std::vector<uint64_t> breaks;
};

bool is_recorded_from_start(const trace::Trace& trace, uint32_t process, uint64_t until_ns);

// By process. `chosen_range` is the user's choice, or empty. Without good evidence a process has no spans.
std::vector<ProcessSteps> find_steps(const trace::Trace& trace, const Names& names,
                                     const trace::RangeNames& range_names, std::string_view chosen_range);

}  // namespace gputap::model

// Where in the program something was done.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "model/frame_nodes.h"
#include "model/names.h"
#include "model/stacks.h"
#include "trace/range_names.h"

namespace gputap::model {

// Nested ranges. 0 is none.
using RangesId = uint32_t;

struct Context {
  bool operator==(const Context&) const = default;

  StackId stack = 0;
  RangesId ranges = 0;
  // Those that were open when a graph's kernel was captured. They lie inside `ranges`.
  RangesId captured_ranges = 0;
  NameId operation = 0;
};

// What the ids of contexts stand for. Only the Model's constructor changes it.
class Contexts {
 public:
  explicit Contexts(const trace::Trace& trace);

  // That of the record's own frame, which goes before what is known of its thread.
  StackId stack_of(const auto& record, StackId otherwise = 0) const {
    const StackId own = stack_frames_.of(record.process, record.frame);
    return own != 0 ? own : otherwise;
  }
  RangesId captured_ranges_of(const Dispatch& kernel) const {
    return range_frames_.of(kernel.process, kernel.captured_ranges);
  }

  // Has the ranges that mark steps read alike in every step, so that their costs add up.
  void merge_ranges_named(const std::set<std::string, std::less<>>& step_names);
  // The form of a context that is equal for those.
  Context merged(Context context) const {
    context.ranges = merged_[context.ranges];
    context.captured_ranges = merged_[context.captured_ranges];
    return context;
  }
  // Whether contexts know ranges of this name only under another.
  bool is_merged(trace::RangeNameId name) const { return merged_names_[name] != name; }

  // Outermost first.
  std::vector<trace::RangeNameId> range_path(const Context& context) const;
  // Each once.
  std::vector<trace::RangeNameId> open_ranges(const Context& context) const;
  Site site(const Context& context) const;

  Names names;
  trace::RangeNames range_names;
  Stacks stacks;
  // Its labels are range names.
  Tree ranges;

 private:
  FrameNodes stack_frames_;
  FrameNodes range_frames_;
  std::vector<RangesId> merged_;
  std::vector<trace::RangeNameId> merged_names_;
};

}  // namespace gputap::model

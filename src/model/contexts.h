// Where in the program something was done.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <set>
#include <string>
#include <vector>

#include "model/names.h"
#include "model/range_names.h"
#include "model/stacks.h"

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

  // Of a record's `frame`, and of its `captured_ranges`.
  StackId stack_of(uint32_t process, uint32_t frame) const { return find(stack_frames_, process, frame); }
  RangesId ranges_of(uint32_t process, uint32_t frame) const { return find(range_frames_, process, frame); }

  // Has the ranges that mark steps read alike in every step, so that their costs add up.
  void merge_ranges_named(const std::set<std::string, std::less<>>& step_names);
  // The form of a context that is equal for those.
  Context merged(Context context) const {
    context.ranges = merged_[context.ranges];
    context.captured_ranges = merged_[context.captured_ranges];
    return context;
  }
  // Whether contexts know ranges of this name only under another.
  bool is_merged(RangeNameId name) const { return merged_names_[name] != name; }

  // Outermost first.
  std::vector<RangeNameId> range_path(const Context& context) const;
  // Each once.
  std::vector<RangeNameId> open_ranges(const Context& context) const;
  Site site(const Context& context) const;

  Names names;
  RangeNames range_names;
  Stacks stacks;
  // Its labels are range names.
  Tree ranges;

 private:
  using FrameMap = boost::unordered_flat_map<uint64_t, uint32_t>;

  static uint32_t find(const FrameMap& frames, uint32_t process, uint32_t frame) {
    if (frame == 0) return 0;
    const auto found = frames.find(uint64_t{process} << 32 | frame);
    return found != frames.end() ? found->second : 0;
  }

  FrameMap stack_frames_;
  FrameMap range_frames_;
  std::vector<RangesId> merged_;
  std::vector<RangeNameId> merged_names_;
};

}  // namespace gputap::model

// Where in the program something was done.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/frame_nodes.h"
#include "model/modules.h"
#include "model/names.h"
#include "model/origins.h"
#include "model/phase.h"
#include "model/signatures.h"
#include "model/stack_phases.h"
#include "model/stacks.h"
#include "trace/range_names.h"

namespace gputap::model {

// Nested ranges. 0 is none.
using RangesId = uint32_t;

struct Context {
  bool operator==(const Context&) const = default;

  // Of backward work: that of the forward operator that caused it, and then its node.
  StackId stack = 0;
  RangesId ranges = 0;
  // Those that were open when a graph's kernel was captured. They lie inside `ranges`.
  RangesId captured_ranges = 0;
  // The innermost.
  NameId operation = 0;
  // Of backward work: the outermost operator that caused it.
  NameId forward_operation = 0;
  ModuleId module = 0;
  Phase phase{};
};

inline size_t hash_value(const Context& at) {
  return (uint64_t{at.stack} << 32 | at.module) * 0x9e3779b97f4a7c15 +
         (uint64_t{at.ranges} << 32 | at.operation) * 0xbf58476d1ce4e5b9 +
         (uint64_t{at.captured_ranges} << 32 | at.forward_operation) * 0x94d049bb133111eb +
         static_cast<uint8_t>(at.phase);
}

// What the ids of contexts stand for. Only the Model's constructor changes it.
class Contexts {
 public:
  explicit Contexts(const trace::Trace& trace);

  // These three are of the record's own frame, which goes before what is known of its thread.
  Origin origin_of(const auto& record, const Origin& otherwise = {}) const {
    const Origin* own = origins_.find(record.process, record.frame);
    return own != nullptr ? *own : otherwise;
  }
  StackId stack_of(const auto& record, StackId otherwise = 0) const {
    return origin_of(record, {otherwise}).stack;
  }
  // False where it has none.
  bool place(const auto& record, Context& context) const {
    const Origin* own = origins_.find(record.process, record.frame);
    if (own == nullptr) return false;
    context.stack = own->stack;
    context.module = own->module;
    context.forward_operation = own->forward_operation;
    return true;
  }

  RecordedSignature signature_of(const auto& record) const {
    return recorded_signatures_.of(record.process, record.signature);
  }
  RangesId captured_ranges_of(const Dispatch& kernel) const {
    return range_frames_.of(kernel.process, kernel.captured_ranges);
  }

  // The place of a node of the backward pass.
  PlaceId add_node(std::string_view name);
  StackId push(StackId caller, PlaceId place);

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
  StackPhases stack_phases;
  Modules modules;
  Signatures signatures;

 private:
  RecordedIds<Origin> origins_;
  RecordedIds<RecordedSignature> recorded_signatures_;
  FrameNodes range_frames_;
  std::vector<RangesId> merged_;
  std::vector<trace::RangeNameId> merged_names_;
};

}  // namespace gputap::model

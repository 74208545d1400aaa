#include "model/stack_phases.h"

#include <algorithm>

namespace gputap::model {

// The innermost counts, since an optimizer may call a closure. But a transform of the data can be a module,
// and a backward pass may compute a part of the forward one again.
StackPhase entered(StackPhase outer, FrameRole role, StackId stack) {
  if (outer.phase == Phase::kData || outer.compiles) return outer;
  const bool is_in_pass = outer.phase == Phase::kForward || outer.phase == Phase::kBackward;
  switch (role) {
    case FrameRole::kNone:
      break;
    case FrameRole::kLoadsData:
      return {Phase::kData};
    case FrameRole::kCallsModule:
      return is_in_pass ? outer : StackPhase{Phase::kForward, false, outer.is_in_function, stack};
    case FrameRole::kAppliesFunction:
      outer.is_in_function = true;
      break;
    case FrameRole::kCompiles:
      outer.compiles = true;
      break;
    case FrameRole::kRunsBackward:
      return {Phase::kBackward};
    case FrameRole::kSeedsBackward:
      return {.phase = Phase::kBackward, .pass = stack};
    case FrameRole::kUpdates:
    case FrameRole::kServesUpdate:
      return {Phase::kOptimizer, outer.updates || role == FrameRole::kUpdates};
  }
  return outer;
}

void StackPhases::set_role(PlaceId place, FrameRole role) {
  roles_.resize(std::max<size_t>(roles_.size(), place + 1));
  roles_[place] = role;
}

void StackPhases::catch_up(const Stacks& stacks) {
  for (auto stack = static_cast<StackId>(phases_.size()); stack < stacks.tree().size(); ++stack) {
    const PlaceId place = stacks.tree().label(stack);
    if (place >= roles_.size() || !roles_[place])
      set_role(place, role_of_function(stacks.place(place).file, stacks.place(place).function));
    phases_.push_back(
        entered(phases_[stacks.tree().parent(stack)], roles_[place].value_or(FrameRole::kNone), stack));
    has_any_ |= phases_.back().phase != Phase::kOther;
  }
}

void StackPhases::link(const Stacks& stacks, const std::vector<StackId>& forwards) {
  catch_up(stacks);
  if (forwards.empty()) return;
  linked_.resize(phases_.size());
  std::vector<bool> is_forward_line(phases_.size());
  for (const StackId stack : forwards) {
    linked_[stack] = linked_[phases_[stack].pass] = true;
    is_forward_line[stacks.site_of(stack)] = true;
  }
  linked_[0] = is_forward_line[0] = false;
  // A line that also calls backward(), as `trainer.train()` does, says nothing. A node has no file.
  for (StackId stack = 1; stack < phases_.size(); ++stack) {
    const PlaceId place = stacks.tree().label(stack);
    if (roles_[place] == FrameRole::kRunsBackward && !stacks.place(place).file.empty())
      is_forward_line[stacks.site_of(stack)] = false;
  }
  for (StackId stack = 1; stack < phases_.size(); ++stack) {
    const Phase phase = phases_[stack].phase;
    if ((phase == Phase::kOther || phase == Phase::kOptimizer) &&
        (linked_[stack] || is_forward_line[stacks.site_of(stack)]))
      phases_[stack] = {Phase::kForward};
  }
}

}  // namespace gputap::model

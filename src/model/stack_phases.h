// What each stack says of the phase, by itself.
#pragma once

#include <optional>
#include <vector>

#include "model/frame_roles.h"
#include "model/phase.h"
#include "model/stacks.h"

namespace gputap::model {

struct StackPhase {
  // Any pass of a module is kForward here.
  Phase phase{};
  bool updates = false;
  bool is_in_function = false;
  // The call of its outermost module, or the seeding of its backward pass. 0 outside those.
  StackId pass = 0;
  bool compiles = false;
};

// What holds of all that a function or a range of that role does. `stack` ends in it.
StackPhase entered(StackPhase outer, FrameRole role, StackId stack);

class StackPhases {
 public:
  // A recorded role goes before what the place's name says.
  void set_role(PlaceId place, FrameRole role);
  // Takes in the stacks that are new.
  void catch_up(const Stacks& stacks);
  // Makes forward what lies outside any module, such as a loss, by the stacks that backward nodes link to.
  void link(const Stacks& stacks, const std::vector<StackId>& forwards);

  const StackPhase& operator[](StackId stack) const { return phases_[stack]; }
  // Whether any stack has a phase.
  bool has_any() const { return has_any_; }
  bool has_links() const { return !linked_.empty(); }
  // Whether a backward node links to that stack, or to one inside that pass.
  bool is_linked(StackId stack) const { return stack < linked_.size() && linked_[stack]; }

 private:
  // By place.
  std::vector<std::optional<FrameRole>> roles_;
  // These two are by stack.
  std::vector<StackPhase> phases_ = std::vector<StackPhase>(1);
  std::vector<bool> linked_;
  bool has_any_ = false;
};

}  // namespace gputap::model

// The stacks of all processes, with equal ones shared.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "model/inference.h"
#include "model/place.h"
#include "model/tree.h"

namespace gputap::model {

// 0 is none.
using StackId = uint32_t;
using PlaceId = uint32_t;

class Stacks {
 public:
  PlaceId add(const Place& place);
  StackId push(StackId caller, PlaceId place);

  // Its labels are places.
  const Tree& tree() const { return tree_; }
  const Place& place(PlaceId id) const { return places_[id].place; }
  bool is_users(PlaceId id) const { return places_[id].owner == Owner::kUser; }

  // The stack as far as its innermost frame that is most likely the user's own, and that frame's place.
  StackId site_of(StackId stack) const { return facts_[stack].site; }
  PlaceId line_of(StackId stack) const { return tree_.label(site_of(stack)); }

  bool is_in_collective(StackId stack) const { return facts_[stack].is_in_collective; }

 private:
  struct KnownPlace {
    Place place;
    Owner owner{};
    bool is_collective = false;
  };

  struct Facts {
    StackId site = 0;
    bool is_in_collective = false;
  };

  Tree tree_;
  std::vector<Facts> facts_ = std::vector<Facts>(1);
  std::vector<KnownPlace> places_ = std::vector<KnownPlace>(1);
  std::map<std::tuple<uint32_t, std::string, std::string>, PlaceId> place_ids_;
};

}  // namespace gputap::model

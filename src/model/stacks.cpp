#include "model/stacks.h"

#include "schema/collectives.h"

namespace gputap::model {

PlaceId Stacks::add(const Place& place) {
  const auto [entry, is_new] =
      place_ids_.try_emplace({*place.line, place.function, place.file}, places_.size());
  if (is_new) places_.push_back({place, owner_of(place), is_collective_frame(place.file, place.function)});
  return entry->second;
}

StackId Stacks::push(StackId caller, PlaceId place) {
  const StackId stack = tree_.child(caller, place);
  if (stack == facts_.size()) {
    const bool is_site = places_[place].owner >= places_[line_of(caller)].owner;
    facts_.push_back(
        {is_site ? stack : site_of(caller), is_in_collective(caller) || places_[place].is_collective});
  }
  return stack;
}

}  // namespace gputap::model

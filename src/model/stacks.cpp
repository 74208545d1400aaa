#include "model/stacks.h"

#include "model/generated_kernels.h"
#include "schema/collectives.h"

namespace gputap::model {

PlaceId Stacks::add(const Place& place) {
  const auto [entry, is_new] =
      place_ids_.try_emplace({*place.line, place.function, place.file}, places_.size());
  if (is_new) {
    places_.push_back({place, owner_of(place), telling_of(place),
                       is_collective_frame(place.file, place.function), launches_triton(place.file),
                       sign_in_frame(place.file, place.function)});
  }
  return entry->second;
}

StackId Stacks::push(StackId caller, PlaceId place) {
  const StackId stack = tree_.child(caller, place);
  if (stack != facts_.size()) return stack;
  const KnownPlace& own = places_[place];
  Facts facts = facts_[caller];
  if (own.compiler && !facts.compiler.is_busy()) {
    if (!facts.compiler) facts.caller_of_compiler = facts.site;
    facts.compiler = own.compiler;
    has_compiler_ = true;
  }
  if (own.owner >= places_[line_of(caller)].owner) {
    facts.site = stack;
    facts.library_line = 0;
  } else if (own.telling != Telling::kNothing && own.telling >= places_[facts.library_line].telling) {
    facts.library_line = place;
  }
  facts.is_in_collective = facts.is_in_collective || own.is_collective;
  facts.is_in_triton = facts.is_in_triton || own.launches_triton;
  facts_.push_back(facts);
  return stack;
}

}  // namespace gputap::model

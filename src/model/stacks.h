// The stacks of all processes, with equal ones shared.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "model/compilers.h"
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
  PlaceId place_count() const { return static_cast<PlaceId>(places_.size()); }
  bool is_users(PlaceId id) const { return places_[id].owner == Owner::kUser; }

  // The stack as far as its innermost frame that is most likely the user's own, and that frame's place.
  StackId site_of(StackId stack) const { return facts_[stack].site; }
  PlaceId line_of(StackId stack) const { return tree_.label(site_of(stack)); }
  // The innermost line beneath that one which says what a library did for it, or 0.
  PlaceId library_line_of(StackId stack) const { return facts_[stack].library_line; }

  bool is_in_collective(StackId stack) const { return facts_[stack].is_in_collective; }
  bool is_in_triton(StackId stack) const { return facts_[stack].is_in_triton; }

  bool has_compiler() const { return has_compiler_; }
  CompilerSign compiler_of(StackId stack) const { return facts_[stack].compiler; }
  // The site that called a compiler, whose tracing runs the user's code too. Else the stack's own.
  StackId caller_of_compiler(StackId stack) const {
    return compiler_of(stack) ? facts_[stack].caller_of_compiler : site_of(stack);
  }

 private:
  struct KnownPlace {
    Place place;
    Owner owner{};
    Telling telling{};
    bool is_collective = false;
    bool launches_triton = false;
    CompilerSign compiler;
  };

  struct Facts {
    StackId site = 0;
    PlaceId library_line = 0;
    StackId caller_of_compiler = 0;
    bool is_in_collective = false;
    bool is_in_triton = false;
    CompilerSign compiler;
  };

  Tree tree_;
  bool has_compiler_ = false;
  std::vector<Facts> facts_ = std::vector<Facts>(1);
  std::vector<KnownPlace> places_ = std::vector<KnownPlace>(1);
  std::map<std::tuple<uint32_t, std::string, std::string>, PlaceId> place_ids_;
};

}  // namespace gputap::model

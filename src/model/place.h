#pragma once

#include <string>
#include <vector>

#include "model/phase.h"
#include "schema/field.h"

namespace gputap::model {

// A frame.
struct Place {
  explicit operator bool() const { return !file.empty() || !function.empty(); }

  std::string file;
  std::string function;
  Maybe32 line;
};

// A Context in words. Any of it can be empty.
struct Site {
  // Outermost first.
  std::vector<Place> stack;
  // The innermost of those that are the user's own.
  Place place;
  // Outermost first, with " > " between them.
  std::string ranges;
  std::string operation;
  std::string forward_operation;
  // Its path.
  std::string module;
  Phase phase{};
};

}  // namespace gputap::model

// Short names for things that are shown together, of which no two are equal.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/names.h"

namespace gputap {

// A name is what `fit` makes of it, unless that is another's too. It then keeps the words that tell it from
// those, as in "elementwise_kernel<..MulFunctor..float..". Where they do not fit, it ends in a hash: "~k3x".
// The result depends on the set of names, and not on their order.
class ShortNames {
 public:
  using Fit = std::string (*)(std::string_view, size_t);

  ShortNames(std::vector<std::string> names, size_t width, Fit fit = shorten);

  // The same wherever `room` is at least the width. Only a hash ever exceeds the room. A name that is not of
  // the set is just fitted. For one thread at a time.
  std::string of(std::string_view name, size_t room = SIZE_MAX) const;

 private:
  // Sorted.
  std::vector<std::string> names_;
  size_t width_;
  Fit fit_;
  mutable std::map<size_t, std::vector<std::string>> by_width_;
};

}  // namespace gputap

#pragma once

#include <stdexcept>

namespace gputap::formats {

// Damage that costs one event or row. Any other error in a table casts doubt on all of it.
struct Unreadable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace gputap::formats

#pragma once

#include <cstddef>
#include <cstring>

namespace gputap::record {

// From bytes that need not be aligned.
template <class Value>
Value load(const std::byte* bytes) {
  Value value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

}  // namespace gputap::record

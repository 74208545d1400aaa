#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gputap::trace {

// The part of a trace that --from, --to and --range choose.
struct Selection {
  bool is_whole() const { return from_ns == 0 && to_ns == UINT64_MAX && !range; }

  // From the start of the earliest file.
  uint64_t from_ns = 0;
  uint64_t to_ns = UINT64_MAX;
  std::optional<std::string> range;
};

}  // namespace gputap::trace

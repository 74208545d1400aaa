// Finds slices by their names, in all of an index.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "timeline/index.h"

namespace gputap::timeline {

struct Hit {
  uint32_t row = 0;
  Slice slice;
};

class Search {
 public:
  // Case does not matter, and `*` and `#` stand for anything, as they do in the report's names.
  Search(const Index& index, std::string_view words);

  // By label. 0 for those that do not match.
  const std::vector<uint64_t>& counts() const { return counts_; }

  // The first that begins at `time` in a row from `row` on, or later in any. Backward, the last before that.
  std::optional<Hit> next(uint64_t time, uint32_t row, bool is_backward) const;

 private:
  const Index& index_;
  std::vector<uint64_t> counts_;
  // By row: the parts of the time that may have a match.
  std::vector<uint64_t> parts_;
};

}  // namespace gputap::timeline

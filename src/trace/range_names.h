// The names under which ranges and marks are added up. Those that differ only in an id share one.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "trace/trace.h"

namespace gputap::trace {

// 0 is "(unnamed)".
using RangeNameId = uint32_t;

// Whether a part of a name is an id is judged among the names that begin as it does, so `layer 7` stays apart
// however many requests there are.
class RangeNames {
 public:
  explicit RangeNames(const Trace& trace);

  // Of a Range's name, or of the function of a Frame that stands for a range.
  RangeNameId of(StringId name) const { return ids_[name.id]; }

  // Whether the user means such a range by `wanted`, which has `#` for any ids and numbers.
  bool is_meant(StringId name, std::string_view wanted) const;

  // For a name that no range has.
  RangeNameId add(std::string name);

  std::string_view operator[](RangeNameId id) const { return names_[id]; }
  size_t size() const { return names_.size(); }

 private:
  const Trace* trace_;
  std::vector<RangeNameId> ids_;
  std::vector<std::string_view> names_{"(unnamed)"};
  std::deque<std::string> added_;
};

}  // namespace gputap::trace

// The names under which ranges and marks are added up. Those that differ only in an id share one.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "trace/trace.h"

namespace gputap::model {

// 0 is "(unnamed)".
using RangeNameId = uint32_t;

// "ProfilerStep#" for "ProfilerStep#12", and "request #" for "request 9f3a".
std::string without_ids(std::string_view name);

class RangeNames {
 public:
  explicit RangeNames(const trace::Trace& trace);

  // Of a Range's name, or of the function of a Frame that stands for a range.
  RangeNameId of(StringId name) const { return ids_[name.id]; }

  // For a name that no range has.
  RangeNameId add(std::string name);

  std::string_view operator[](RangeNameId id) const { return names_[id]; }
  size_t size() const { return names_.size(); }

 private:
  std::vector<RangeNameId> ids_;
  std::vector<std::string_view> names_{"(unnamed)"};
  std::deque<std::string> added_;
};

}  // namespace gputap::model

#include "model/step_search.h"

#include <algorithm>

#include "base/words.h"
#include "schema/call_roles.h"

namespace gputap::model::step_rules {

Deed Deeds::learn(StringId name) {
  const std::string_view function = trace_.string(name);
  Deed& deed = known_[name.id];
  switch (role_of_call(function)) {
    case CallRole::kLaunches:
      return deed = launches_graph(function) ? Deed::kGraphLaunch : Deed::kLaunch;
    case CallRole::kCopies:
      return deed = contains(lower_case(function), "async") ? Deed::kCopy : Deed::kWait;
    case CallRole::kWaits:
      return deed = Deed::kWait;
    default:
      return deed;
  }
}

std::vector<trace::Interval> whole_iterations(std::span<const Iteration> iterations) {
  if (iterations.size() < 2) return {};
  const std::span<const Iteration> others = iterations.subspan(1, std::max<size_t>(iterations.size() - 2, 1));
  const uint64_t least = std::ranges::min(others, {}, &Iteration::launches).launches;
  std::vector<trace::Interval> spans;
  for (const Iteration& each : iterations) {
    if (is_nearly_all(each.launches, least)) spans.push_back(each.time);
  }
  return spans;
}

}  // namespace gputap::model::step_rules

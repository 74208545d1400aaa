#include "model/step_search.h"

#include <algorithm>

#include "model/inference.h"
#include "schema/call_roles.h"

namespace gputap::model::step_rules {

Deed deed_of(const Names& names, const Call& call) {
  const CallRole role = names.role_of(call);
  if (role == CallRole::kLaunches)
    return names.meaning(call.name).launches_graph ? Deed::kGraphLaunch : Deed::kLaunch;
  if (has_waited(role, duration_of(call))) return Deed::kWait;
  return role == CallRole::kCopies ? Deed::kCopy : Deed::kNone;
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

#include "analysis/groups.h"

#include <tuple>

namespace gputap::analysis {

std::vector<Group> Groups::take_sorted() {
  std::ranges::sort(groups_, [](const Group& a, const Group& b) {
    const auto weight = [](const Group& group) { return std::pair(group.durations.total(), group.count()); };
    return weight(a) != weight(b) ? weight(a) > weight(b)
                                  : std::tie(a.name, a.domain) < std::tie(b.name, b.domain);
  });
  return std::move(groups_);
}

}  // namespace gputap::analysis

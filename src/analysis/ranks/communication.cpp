#include "analysis/ranks/communication.h"

#include <algorithm>
#include <cmath>

#include "base/system.h"

namespace gputap::analysis {

void CommunicatorTotals::add(const model::MatchedCollective& collective) {
  if (!collective.group) return;
  Sums& sums = sums_[{*collective.group, collective.kind, *collective.bytes + 1}];
  const double weight = collective.share * static_cast<double>(collective.count);
  const double part = weight / static_cast<double>(collective.members.size());
  sums.count += collective.count;
  for (const model::CollectiveMember& member : collective.members) {
    sums.waited_ns += part * static_cast<double>(member.waited_ns);
    sums.hidden_ns += part * static_cast<double>(member.hidden_ns);
    if (!collective.transfer_ns)
      sums.transfer_ns += part * static_cast<double>(member.time.ns() - member.waited_ns);
  }
  if (!collective.transfer_ns) return;
  ++sums.timed;
  sums.timed_ns += weight * static_cast<double>(*collective.transfer_ns);
}

std::vector<CommunicatorSummary> CommunicatorTotals::finish() const {
  const auto whole = [](double ns) { return static_cast<uint64_t>(std::min(std::round(ns), 1e18)); };
  std::vector<CommunicatorSummary> all;
  for (const model::Group& group : groups_.all()) {
    all.push_back({static_cast<model::GroupId>(all.size()), group.name, group.description, group.size,
                   static_cast<uint32_t>(group.members.size()), group.ranks});
  }
  for (const auto& [key, sums] : sums_) {
    const auto& [group, kind, bytes] = key;
    CollectiveTotals& totals = all[group].collectives.emplace_back(
        CollectiveTotals{kind, bytes - 1, sums.count, whole(sums.transfer_ns + sums.timed_ns),
                         whole(sums.waited_ns), whole(sums.hidden_ns)});
    if (totals.bytes && sums.timed_ns > 0 && kind != CollectiveKind::kBarrier &&
        kind != CollectiveKind::kOther) {
      totals.bus_bytes_per_second = static_cast<double>(*totals.bytes) * bus_factor(kind, all[group].size) *
                                    static_cast<double>(sums.timed) * kSecond / sums.timed_ns;
    }
  }
  for (CommunicatorSummary& each : all)
    std::ranges::stable_sort(each.collectives, std::greater(), &CollectiveTotals::kernel_ns);
  return all;
}

}  // namespace gputap::analysis

#include "analysis/ranks/pipeline.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "analysis/findings.h"

namespace gputap::analysis {

std::optional<Pipeline> find_pipeline(std::span<const Rounds> rounds, const Waits& waits) {
  std::map<uint32_t, std::vector<uint32_t>> neighbours;
  for (const auto& [ends, count] : waits.transfers()) {
    // Rarer ones are no part of a step.
    if (2 * count < rounds[ends.first].all.size()) continue;
    neighbours[ends.first].push_back(ends.second);
    neighbours[ends.second].push_back(ends.first);
  }
  const auto share_of = [&](uint32_t process) {
    return std::min(
        waits.of(process).transfer_waits_ns / static_cast<double>(std::max<uint64_t>(rounds[process].ns, 1)),
        1.0);
  };
  std::vector<Pipeline> pipelines;
  std::set<uint32_t> seen;
  for (const auto& [first, unused] : neighbours) {
    if (!seen.insert(first).second) continue;
    std::vector<uint32_t> stages{first};
    for (size_t next = 0; next < stages.size(); ++next) {
      for (const uint32_t other : neighbours[stages[next]]) {
        if (seen.insert(other).second) stages.push_back(other);
      }
    }
    // Where ranks only exchange halos, the slowest waits for none.
    const uint32_t busiest = std::ranges::min(stages, {}, share_of);
    if (std::ranges::all_of(stages, [&](uint32_t stage) { return neighbours[stage].size() <= 2; }))
      pipelines.push_back({static_cast<uint32_t>(stages.size()), share_of(busiest), busiest});
  }
  std::ranges::stable_sort(pipelines, {}, &Pipeline::bubble_share);
  if (pipelines.empty() || pipelines[pipelines.size() / 2].bubble_share < kLeastFindingShare) return {};
  return pipelines[pipelines.size() / 2];
}

}  // namespace gputap::analysis

#include "analysis/ranks/waits.h"

#include <algorithm>

namespace gputap::analysis {

Waits::Waits(std::span<Rounds> rounds)
    : rounds_(rounds),
      processes_(rounds.size()),
      joined_(rounds.size()),
      ranks_(static_cast<size_t>(
          std::ranges::count_if(rounds, [](const Rounds& each) { return each.ns != 0; }))) {}

void Waits::add_totals(const model::MatchedCollective& collective, double weight) {
  const uint32_t last = collective.members[0].process;
  double waits_ns = 0;
  double others = 0;
  for (const model::CollectiveMember& member : collective.members) {
    if (member.process == last) continue;
    processes_[member.process].waited_ns += static_cast<double>(member.waited_ns) * weight;
    waits_ns += static_cast<double>(member.waited_ns) * weight;
    ++others;
  }
  processes_[last].awaited_ns += waits_ns / std::max(others, 1.0);
  collectives_ += collective.count;
}

void Waits::add_transfer(const model::CollectiveMember& member, double weight) {
  Rounds& own = rounds_[member.process];
  const auto round =
      std::ranges::lower_bound(own.all, member.time.end, {}, [](const Round& each) { return each.time.end; });
  if (round == own.all.end() || member.time.end <= round->time.begin) return;
  const uint64_t passed_ns = std::min(std::max(member.waited_ns, member.hidden_ns), member.time.ns());
  const double ns = static_cast<double>(member.time.ns() - passed_ns) * weight;
  round->transfer_ns += ns;
  own.transfer_ns += ns;
}

void Waits::add(const model::MatchedCollective& collective) {
  if (collective.members.size() < 2 || collective.is_first) return;
  const model::CollectiveMember& last = collective.members[0];
  const Rounds& lasts = rounds_[last.process];
  const double weight = collective.share * static_cast<double>(collective.count);
  if (collective.count != 1 || !lasts.follows_warm_up || last.time.end > lasts.span().begin)
    add_totals(collective, weight);
  // What all ranks transfer together makes none of them late.
  if (collective.transfer_ns && collective.evidence == model::Evidence::kRecorded &&
      needs_all_members(collective.kind) && collective.members.size() < ranks_) {
    for (const model::CollectiveMember& member : collective.members) add_transfer(member, weight);
  }
  if (collective.count == 1 && !lasts.holds(last.time)) return;
  double longest_ns = 0;
  for (const model::CollectiveMember& member : collective.members) {
    // The devices of one process are no ranks.
    if (member.process == last.process) continue;
    joined_.union_set(member.process, last.process);
    longest_ns = std::max(longest_ns, static_cast<double>(member.waited_ns) * weight);
    if (!is_point_to_point(collective.kind)) continue;
    ++transfers_[std::minmax(member.process, last.process)];
    // Computing runs out at some point, so it is the first part that is hidden.
    processes_[member.process].transfer_waits_ns +=
        static_cast<double>(member.waited_ns - std::min(member.waited_ns, member.hidden_ns)) * weight;
  }
  processes_[last.process].caused_ns += longest_ns;
  if (collective.evidence == model::Evidence::kInferred) processes_[last.process].inferred_ns += longest_ns;
  if (collective.group) by_group_[*collective.group][last.process] += longest_ns;
}

std::vector<std::vector<uint32_t>> Waits::jobs() {
  std::vector<std::vector<uint32_t>> jobs(processes_.size());
  for (uint32_t process = 0; process < processes_.size(); ++process)
    jobs[joined_.find_set(process)].push_back(process);
  std::erase_if(jobs, [](const std::vector<uint32_t>& job) { return job.size() < 2; });
  return jobs;
}

}  // namespace gputap::analysis

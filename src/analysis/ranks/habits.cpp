#include "analysis/ranks/habits.h"

namespace gputap::analysis {

Habits::Habits(const model::Model& model, const std::set<uint32_t>& processes) : model_(model) {
  for (const uint32_t process : processes) by_process_[process];
  std::map<uint32_t, Entry> previous;
  for_each_entry(model, [&](const Entry& entry) {
    const auto [before, is_first] = previous.try_emplace(entry.row.process, entry);
    if (!is_first && before->second.channel == entry.channel &&
        before->second.row.sequence == entry.row.sequence)
      return;
    ++sized_calls_[call_of(entry, true)];
    const Succession succession{is_first ? Call() : call_of(before->second, false), call_of(entry, false)};
    ++in_job_[succession];
    before->second = entry;
    if (const auto own = by_process_.find(entry.row.process); own != by_process_.end())
      own->second[succession] = {own->second[succession].count + 1, entry};
  });
}

Habits::Call Habits::call_of(const Entry& entry, bool with_size) const {
  const model::PlaceId line = model_.stacks().line_of(model_.contexts().stack_of(entry.row));
  return {line, entry.kind, with_size || line == 0 ? entry.row.bytes.value_or(0) : 0};
}

uint64_t Habits::uses_of(const Entry& entry) const { return sized_calls_.at(call_of(entry, true)); }

std::optional<Habits::Skip> Habits::skip_of(uint32_t process, uint32_t peer, model::GroupId group) const {
  const std::map<Succession, Seen>& own = by_process_.at(process);
  const std::map<Succession, Seen>& peers = by_process_.at(peer);
  const auto count_in = [](const std::map<Succession, Seen>& seen, const Succession& succession) {
    return seen.contains(succession) ? seen.at(succession).count : 0;
  };
  std::optional<Skip> rarest;
  for (const auto& [usual, seen] : peers) {
    if (seen.entry.channel.first != group || count_in(own, usual) >= seen.count) continue;
    for (auto other = own.lower_bound({usual.first, {}});
         other != own.end() && other->first.first == usual.first; ++other) {
      const uint64_t uses = in_job_.at(other->first);
      // The same function and size from another line is a branch on the rank, and no omission.
      const Entry& instead = other->second.entry;
      const bool is_same = instead.channel == seen.entry.channel && instead.kind == seen.entry.kind &&
                           instead.row.bytes == seen.entry.row.bytes;
      if (other->second.count > count_in(peers, other->first) && !is_same && (!rarest || uses < rarest->uses))
        rarest = {seen.entry.row, uses};
    }
  }
  return rarest;
}

}  // namespace gputap::analysis

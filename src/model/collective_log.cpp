#include "model/collective_log.h"

#include <algorithm>
#include <array>

#include "model/collective_matching.h"

namespace gputap::model {

void CollectiveLog::add(Members& members, uint32_t key, uint32_t process, const Entry& entry) {
  auto found = members.find(key);
  if (found == members.end())
    found = members.emplace(key, Member{process, trace::Spool<Entry>(space_)}).first;
  Member& member = found->second;
  member.entries.push_back(entry);
  ++member.counts[model_.trace().processes()[process].windows.number_at(entry.time.begin)];
  member.total_ns += entry.time.ns();
  member.lacks_sequence = member.lacks_sequence || !entry.sequence;
}

bool CollectiveLog::add_recorded(const Activity& communication, uint64_t hidden_ns) {
  const auto rows = rows_.of(
      {communication.process(), std::get<1>(communication.device), communication.collective.correlation},
      communication.collective.graph_node);
  const auto direction_of = [](CollectiveKind kind) {
    return kind == CollectiveKind::kSend ? 1U : kind == CollectiveKind::kReceive ? 2U : 0U;
  };
  // One more for each, so that empty ones have a share.
  const auto weight_of = [](const Collective* row) {
    return static_cast<double>(row->bytes.value_or(0)) + 1;
  };
  std::array<double, 3> weights{};
  bool is_alone = true;
  for (const Collective* row : rows) {
    weights[direction_of(kinds_.of(row->name))] += weight_of(row);
    is_alone = is_alone && row->further_kernels == 0 && row->communicator == rows[0]->communicator;
  }
  bool has_any = false;
  for (const Collective* row : rows) {
    const Membership* own = model_.communicators().of(*row);
    if (own == nullptr) continue;
    has_any = true;
    const CollectiveKind kind = kinds_.of(row->name);
    add((is_point_to_point(kind) ? transfers_ : collectives_)[own->group], own->index, row->process,
        {communication.time, hidden_ns, row->sequence, row->bytes,
         trace::channel_of(model_.communicators()[*own], kind, row->peer),
         static_cast<float>(weight_of(row) / weights[direction_of(kind)]), kind, is_alone});
  }
  return has_any;
}

void CollectiveLog::add(const Activity& communication, uint64_t hidden_ns) {
  if (add_recorded(communication, hidden_ns) || communication.is_point_to_point) return;
  add(by_name_[communication.name], communication.process(), communication.process(),
      {communication.time, hidden_ns});
}

void CollectiveLog::add(const Range& range) {
  add(by_name_[model_.contexts().range_names.of(range.name)], range.process, range.process,
      {{begin_of(range), end_of(range)}});
}

void CollectiveLog::match(const Visit& visit) const {
  for (const auto& [group, members] : collectives_) match_collectives(model_, group, members, visit);
  for (const auto& [group, members] : transfers_) match_transfers(model_, group, members, visit);
  for (const auto& [name, members] : by_name_) {
    if (members.size() > 1) match_collectives(model_, {}, members, visit);
  }
}

}  // namespace gputap::model

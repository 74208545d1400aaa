#include "analysis/ranks/entries.h"

#include "base/overloaded.h"
#include "trace/scan.h"

namespace gputap::analysis {
namespace {

// What all members must bring alike.
struct Terms {
  static Terms of(const Entry& entry) {
    const bool is_transfer = is_point_to_point(entry.kind);
    // An import has the sizes of each rank's own buffers, and an all-to-all's may differ.
    const bool has_one_size = entry.kind != CollectiveKind::kAllToAll &&
                              entry.kind != CollectiveKind::kGather &&
                              entry.kind != CollectiveKind::kScatter && entry.kind != CollectiveKind::kOther;
    return {*entry.row.sequence, has_one_size ? entry.row.bytes : Maybe64(),
            is_transfer ? Maybe32() : entry.row.peer, is_transfer ? CollectiveKind::kSend : entry.kind};
  }

  bool agrees_with(const Terms& other) const {
    return kind == other.kind && (!bytes || !other.bytes || bytes == other.bytes) &&
           (!root || !other.root || root == other.root);
  }

  uint64_t sequence = 0;
  Maybe64 bytes;
  Maybe32 root;
  CollectiveKind kind{};
};

// Files are read one after another, so each member is compared with whichever came first to that number.
struct FirstTerms {
  explicit FirstTerms(trace::SpoolSpace& space) : terms(space) {}
  FirstTerms(const FirstTerms&) = delete;
  FirstTerms& operator=(const FirstTerms&) = delete;
  ~FirstTerms() = default;

  bool agrees(const Terms& own) {
    if (terms.empty() || terms.back().sequence < own.sequence) return terms.push_back(own), true;
    const size_t at = reader.partition_point([&](const Terms& each) { return each.sequence < own.sequence; });
    return reader[at].sequence != own.sequence || reader[at].agrees_with(own);
  }

  trace::Spool<Terms> terms;
  trace::Spool<Terms>::Reader reader{terms};
};

}  // namespace

void for_each_entry(const model::Model& model, const std::function<void(const Entry&)>& visit) {
  model::CollectiveKinds kinds(model.trace());
  const auto give = [&](const Collective& row, bool is_blocked) {
    const model::Membership* own = row.sequence ? model.communicators().of(row) : nullptr;
    if (own == nullptr) return;
    const CollectiveKind kind = kinds.of(row.name);
    if (const auto channel = trace::channel_of(model.communicators()[*own], kind, row.peer))
      visit({{own->group, *channel}, own->index, kind, row, is_blocked});
  };
  const auto give_blocked = [&](const BlockedCollective& each, uint32_t /*file*/) {
    give({.time = each.begin,
          .sequence = each.sequence,
          .bytes = each.bytes,
          .process = each.process,
          .communicator = each.communicator,
          .name = each.name,
          .peer = each.peer,
          .thread = each.thread,
          .frame = each.frame},
         true);
  };
  trace::scan_by_file<Collective, BlockedCollective>(
      model.trace(),
      Overloaded{[&](const Collective& row, uint32_t /*file*/) { give(row, false); }, give_blocked});
}

std::map<Entry::Channel, Progress> progress_of(const model::Model& model) {
  trace::SpoolSpace space{model.trace().budget_bytes()};
  std::map<Entry::Channel, Progress> progress;
  std::map<Entry::Channel, FirstTerms> firsts;
  for_each_entry(model, [&](const Entry& entry) {
    Progress& own = progress[entry.channel];
    Collective& latest = own.latest[entry.index];
    // An import gives one number to all that were coalesced.
    if (latest.sequence && *latest.sequence >= *entry.row.sequence) return;
    latest = entry.row;
    if (!firsts.try_emplace(entry.channel, space).first->second.agrees(Terms::of(entry)) &&
        *entry.row.sequence < own.mismatch.value_or(UINT64_MAX))
      std::tie(own.mismatch, own.mismatch_ns) = std::pair(*entry.row.sequence, entry.row.time.value);
  });
  return progress;
}

}  // namespace gputap::analysis

#include "analysis/ranks/ranks.h"

#include <algorithm>
#include <set>

#include "schema/collectives.h"
#include "trace/scan.h"

namespace gputap::analysis {
namespace {

Rank::Work work_of(const model::Activity& activity) {
  return {activity.name, activity.context, activity.time,
          activity.kind == model::ActivityKind::kCommunication, activity.collective.communicator != 0};
}

}  // namespace

Ranks::Ranks(const model::Model& model) : kernels(model), ranges(model), model_(model) {
  for (uint32_t process = 0; process < model.trace().processes().size(); ++process)
    ranks_.push_back({process, ProcessRef::of(model.trace(), process)});
  may_communicate_ = model.trace().all<Process>().size() > 1 || !model.communicators().all().empty();
}

void Ranks::add(const model::Activity& activity) {
  Rank& rank = ranks_[activity.process()];
  if (!rank.last_finished || activity.time.end >= rank.last_finished->time.end)
    rank.last_finished = work_of(activity);
  rank.collective_kernels += activity.kind == model::ActivityKind::kCommunication ? 1 : 0;
  if (may_communicate_) kernels.add(activity);
}

void Ranks::add_collective_ranges() {
  const trace::RangeNames& names = model_.contexts().range_names;
  std::vector<bool> is_collective(names.size());
  for (trace::RangeNameId name = 0; name < names.size(); ++name)
    is_collective[name] = is_collective_range(names[name]);
  if (std::ranges::count(is_collective, true) == 0) return;
  trace::scan_by_file<Range>(model_.trace(), [&](const Range& range, uint32_t /*file*/) {
    if (range.kind == RangeKind::kMark || !is_collective[names.of(range.name)]) return;
    ++ranks_[range.process].collective_ranges;
    if (range.end) return ranges.add(range);
    ranks_[range.process].is_in_collective_range = true;
  });
}

std::vector<Rank> Ranks::finish(std::span<const Launch> unfinished) {
  add_collective_ranges();
  kernels.finish();
  model::ActivityReader reader(model_);
  for (const Launch& launch : unfinished) {
    const Rank::Work work = work_of(reader.describe(launch));
    Rank& rank = ranks_[launch.process];
    rank.collective_kernels += work.communicates ? 1 : 0;
    if (!rank.first_unfinished) rank.first_unfinished = work;
  }
  // Launchers and data loaders share their rank's number, and have no device work.
  const auto has_work = [](const Rank& rank) { return rank.last_finished || rank.first_unfinished; };
  std::set<uint32_t> seen;
  for (const Rank& rank : ranks_) {
    if (has_work(rank)) seen.insert(*rank.who.rank);
  }
  std::erase_if(ranks_, [&](const Rank& rank) {
    return !has_work(rank) && (seen.empty() || !rank.who.rank || !seen.insert(*rank.who.rank).second);
  });
  std::ranges::stable_sort(ranks_, {}, [](const Rank& rank) { return *rank.who.rank; });
  return std::move(ranks_);
}

}  // namespace gputap::analysis

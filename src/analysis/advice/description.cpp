#include "analysis/advice/description.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace gputap::analysis {
namespace {

struct SiteTime {
  double ns = 0;
  Index longest = replay::kNone;
  std::map<model::PlaceId, double> by_library_line;
};

// The greatest first, and at most as many as a finding lists.
template <class Key, class Value>
std::vector<std::pair<Key, Value>> greatest_of(const std::map<Key, Value>& all, const auto& time_of) {
  std::vector<std::pair<Key, Value>> sorted(all.begin(), all.end());
  std::ranges::stable_sort(sorted, std::greater(), [&](const auto& each) { return time_of(each.second); });
  sorted.resize(std::min(sorted.size(), kListedSites));
  return sorted;
}

// That piece with those of the proposal that come right before and after it.
Finding::Example example_around(const Workload& work, std::span<const Index> pieces, Index shown) {
  constexpr Index kMostOnASide = 8;
  const model::Activity& activity = work[shown].work->activity;
  trace::Interval time = activity.time;
  for (const int direction : {-1, 1}) {
    for (Index away = 1; away <= kMostOnASide; ++away) {
      const Index other = shown + away * static_cast<Index>(direction);
      if (!std::ranges::binary_search(pieces, other) || !work.share_queue(shown, other) ||
          work[other].work->activity.step != activity.step)
        break;
      time.widen(work[other].work->activity.time);
    }
  }
  return Finding::Example::of(work.graph().model().trace(), activity.process(), time);
}

}  // namespace

Finding describe(const Workload& work, const Proposal& proposal, double whole_ns, double repeats) {
  const model::Model& model = work.graph().model();
  const auto cost_of = [&](double ns) { return rounded_ns(ns * work.graph().weight() * repeats); };
  // By the user's line, or without one by ranges and operator.
  std::map<std::tuple<model::PlaceId, model::RangesId, model::NameId>, SiteTime> by_site;
  std::map<model::NameId, double> by_name;
  double ns = 0;
  double inferred_ns = 0;
  for (const Index index : proposal.pieces) {
    const replay::Work& piece = *work[index].work;
    if (!piece.is_measured) continue;
    const model::Context& at = piece.activity.context;
    const model::PlaceId line = model.stacks().line_of(at.stack);
    SiteTime& site = by_site[line != 0 ? std::tuple(line, 0U, 0U) : std::tuple(0U, at.ranges, at.operation)];
    site.ns += piece.ns;
    if (site.longest == replay::kNone || piece.ns > work[site.longest].work->ns) site.longest = index;
    if (const model::PlaceId beneath = model.stacks().library_line_of(at.stack); beneath != 0)
      site.by_library_line[beneath] += piece.ns;
    by_name[piece.activity.name] += piece.ns;
    ns += piece.ns;
    inferred_ns += work[index].evidence == model::Evidence::kInferred ? piece.ns : 0;
  }

  Finding finding{proposal.kind, cost_of(ns),
                  std::min(work.time_of(proposal.pieces) / std::max(whole_ns, 1.0), 1.0)};
  // Grids, clocks and an optimizer's ranges are recorded, whatever the kernels are called.
  finding.rests_on_names =
      inferred_ns > ns / 2 && proposal.kind != Finding::Kind::kSmallGrids &&
      proposal.kind != Finding::Kind::kThrottling &&
      (proposal.kind != Finding::Kind::kUnfusedOptimizer || model.signatures().size() <= 1);
  finding.evidence = finding.rests_on_names ? model::Evidence::kInferred : model::Evidence::kRecorded;
  finding.count = work.count_of(proposal.pieces);
  if (by_site.empty()) return finding;
  finding.name = model.names()[greatest_of(by_name, std::identity())[0].first];
  const auto sites = greatest_of(by_site, [](const SiteTime& site) { return site.ns; });
  const SiteTime& first = sites[0].second;
  for (const auto& [key, site] : sites) {
    if (site.ns >= first.ns / 10)
      finding.sites.emplace_back(model.site(work[site.longest].work->activity.context), cost_of(site.ns));
  }
  for (const auto& [line, line_ns] : greatest_of(first.by_library_line, std::identity())) {
    if (line_ns >= first.ns / 20)
      finding.library_lines.emplace_back(model.stacks().place(line), cost_of(line_ns));
  }
  finding.example = example_around(work, proposal.pieces, first.longest);
  return finding;
}

}  // namespace gputap::analysis

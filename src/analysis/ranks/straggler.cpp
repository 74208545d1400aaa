#include "analysis/ranks/straggler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <tuple>

#include "analysis/findings.h"
#include "base/system.h"

namespace gputap::analysis {
namespace {

// Samples are coarse, so a rank must wait this much longer to count as waiting for another.
constexpr uint64_t kLeastSampledWait = kSecond / 2;
constexpr size_t kPeers = 3;

uint64_t whole(double ns) { return static_cast<uint64_t>(std::clamp(std::round(ns), 0.0, 1e19)); }

// Ranks that are on time, and most likely do the same work: as many collectives, and some of them together.
std::vector<Watched> peers_of(const model::Model& model, const Lateness& lateness,
                              std::span<const Rounds> rounds, const Waits& waits) {
  const uint32_t late = lateness.stragglers[0];
  std::map<uint32_t, size_t> smallest_groups;
  for (const auto& [id, caused] : waits.by_group()) {
    const std::vector<Communicator>& members = model.communicators()[id].members;
    if (std::ranges::count(members, late, &Communicator::process) == 0) continue;
    for (const Communicator& each : members) {
      size_t& smallest = smallest_groups.try_emplace(each.process, SIZE_MAX).first->second;
      smallest = std::min(smallest, members.size());
    }
  }
  const auto in_a_round = [&](uint32_t process) {
    return rounds[process].exposures / rounds[process].all.size();
  };
  std::vector<std::tuple<int, bool, size_t, double, uint32_t>> ranked;
  for (const auto& [process, excess_ns] : lateness.excess_ns) {
    if (2 * excess_ns >= lateness.excess_ns.at(late)) continue;
    const bool transfers_alike =
        2 * std::abs(rounds[process].transfer_share() - rounds[late].transfer_share()) *
            static_cast<double>(rounds[late].ns) <
        lateness.excess_ns.at(late);
    ranked.emplace_back(in_a_round(process) != in_a_round(late) ? 2
                        : transfers_alike                       ? 0
                                                                : 1,
                        waits.transfers().contains(std::minmax(process, late)),
                        smallest_groups.contains(process) ? smallest_groups[process] : SIZE_MAX,
                        std::abs(excess_ns), process);
  }
  std::ranges::sort(ranked);
  std::vector<Watched> peers;
  for (const auto& [differs, is_other_stage, group, excess, process] : ranked) {
    if (peers.size() < kPeers && differs == std::get<0>(ranked[0]))
      peers.push_back({process, rounds[process].span()});
  }
  return peers;
}

std::vector<Straggler::Hop> path_of(const model::Model& model, const Lateness& lateness, const Waits& waits) {
  std::multimap<uint32_t, model::GroupId> groups_by_late;
  for (const auto& [group, caused] : waits.by_group()) {
    const auto& [process, ns] =
        *std::ranges::max_element(caused, {}, [](const auto& each) { return each.second; });
    double all_ns = 0;
    for (const auto& each : caused) all_ns += each.second;
    // It must cause a good part of the excess there, and twice what chance gives a member or two thirds.
    const double by_chance = 1 / static_cast<double>(model.communicators()[group].members.size());
    if (4 * ns >= lateness.excess_ns.at(lateness.stragglers[0]) &&
        ns >= std::min(2 * by_chance + 0.2, 2.0 / 3) * all_ns)
      groups_by_late.emplace(process, group);
  }
  std::vector<Straggler::Hop> path;
  std::vector<uint32_t> reached = lateness.stragglers;
  std::set<uint32_t> seen(reached.begin(), reached.end());
  for (size_t next = 0; next < reached.size(); ++next) {
    for (auto [hop, end] = groups_by_late.equal_range(reached[next]); hop != end; ++hop) {
      path.push_back(
          {hop->second, ProcessRef::of(model.trace(), hop->first), next < lateness.stragglers.size()});
      for (const Communicator& member : model.communicators()[hop->second].members) {
        if (seen.insert(member.process).second) reached.push_back(member.process);
      }
    }
  }
  return path;
}

uint64_t sampled_wait_of(const model::Model& model, uint32_t process) {
  uint64_t waited_ns = 0;
  const auto add = [&](const model::Delay& delay, trace::Interval part) {
    waited_ns += delay.kind == model::DelayKind::kOtherRanks ? part.ns() : 0;
  };
  model::HostReader(model, process).silences.divide(trace::kAllTime, add, [](trace::Interval /*rest*/) {});
  return waited_ns;
}

}  // namespace

Straggler describe_straggler(const RankFacts& facts, const Lateness& lateness, std::span<const Rounds> rounds,
                             const Waits& waits, bool shares_device) {
  const trace::Trace& trace = facts.model.trace();
  const uint32_t late = lateness.stragglers[0];
  const Rounds& own = rounds[late];
  const double excess_ns = lateness.excess_ns.at(late);
  Straggler straggler{
      .process = late,
      .who = ProcessRef::of(trace, late),
      .evidence = waits.of(late).is_inferred() ? model::Evidence::kInferred : model::Evidence::kRecorded,
      .collectives = waits.collectives(),
      .waited_ns = whole(waits.of(late).awaited_ns),
      .excess_ns = whole(excess_ns),
      .share = std::clamp(excess_ns / static_cast<double>(own.ns), 0.0, 1.0),
      .steps = own.are_steps ? own.all.size() : 0,
      .example = own.all[own.all.size() / 2].time};
  for (const Rank& each : facts.ranks) {
    straggler.ranks.push_back({each.who, whole(waits.of(each.process).waited_ns),
                               lateness.last.contains(each.process) ? lateness.last.at(each.process) : 0});
  }
  for (const uint32_t process : std::span(lateness.stragglers).subspan(1))
    straggler.equally_late.push_back(ProcessRef::of(trace, process));
  std::ranges::stable_sort(straggler.equally_late, {}, [](const ProcessRef& each) { return *each.rank; });
  if (const std::vector<Watched> peers = peers_of(facts.model, lateness, rounds, waits); !peers.empty()) {
    straggler.causes = differences_of(facts.model, {late, own.span()}, peers, straggler.excess_ns,
                                      shares_device, facts.telemetry);
    const double longer = own.transfer_share() - rounds[peers[0].process].transfer_share();
    if (!shares_device && 2 * longer > straggler.share) {
      straggler.causes.insert(straggler.causes.begin(),
                              {.kind = Difference::Kind::kTransfers,
                               .category = TimeCategory::kCommunication,
                               .extra_ns = whole(longer * static_cast<double>(own.ns))});
    }
  }
  straggler.path = path_of(facts.model, lateness, waits);
  return straggler;
}

std::optional<Straggler> find_sampled_straggler(const RankFacts& facts, double span_ns) {
  if (facts.ranks.size() < 2) return {};
  Straggler straggler{.shown_by = "samples", .evidence = model::Evidence::kInferred};
  std::vector<std::pair<uint64_t, const Rank*>> waits;
  for (const Rank& rank : facts.ranks) waits.emplace_back(sampled_wait_of(facts.model, rank.process), &rank);
  const auto [least_ns, late] = std::ranges::min(waits);
  for (const auto& [ns, rank] : waits) straggler.ranks.push_back({rank->who, ns - least_ns});
  std::ranges::sort(waits);
  if (waits[1].first < 2 * least_ns + kLeastSampledWait ||
      static_cast<double>(waits[1].first - least_ns) < kLeastFindingShare * span_ns)
    return {};
  const auto& [median_ns, peer] = waits[waits.size() / 2];
  straggler.process = late->process;
  straggler.who = late->who;
  straggler.waited_ns = straggler.excess_ns = median_ns - least_ns;
  straggler.share = std::min(static_cast<double>(straggler.waited_ns) / span_ns, 1.0);
  const trace::TimeAxis& axis = facts.model.trace().axis();
  const std::array peers{Watched{peer->process, {axis.begin_ns, axis.end_ns}}};
  straggler.causes = differences_of(facts.model, {late->process, peers[0].time}, peers, straggler.waited_ns,
                                    false, facts.telemetry);
  return straggler;
}

}  // namespace gputap::analysis

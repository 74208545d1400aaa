#include "analysis/ranks/rank_findings.h"

#include <algorithm>

namespace gputap::analysis {
namespace {

using Kind = Finding::Kind;

uint64_t part_of(uint64_t ns, double share) { return static_cast<uint64_t>(static_cast<double>(ns) * share); }

}  // namespace

Finding finding_of(const trace::Trace& trace, const Straggler& straggler) {
  Finding finding{Kind::kStraggler, straggler.excess_ns, straggler.share, straggler.evidence};
  for (const Difference& cause : straggler.causes) {
    if (finding.name.empty() && finding.sites.empty()) finding.name = cause.name;
    if (cause.site.place || !cause.site.ranges.empty() || !cause.site.operation.empty())
      finding.sites.emplace_back(cause.site, cause.extra_ns);
  }
  if (straggler.example.ns() != 0)
    finding.example = Finding::Example::of(trace, straggler.process, straggler.example);
  return finding;
}

void explain_waiting(const RankAnswers& answers, uint64_t step_ns, uint64_t all_ns,
                     std::vector<Finding>& findings) {
  double explained = 0;
  std::vector<Finding> added;
  // `most` is the part of it that the remedy can take away.
  const auto add = [&](Kind kind, double share, double most) {
    const uint64_t gain_ns = part_of(step_ns, share * most);
    explained += share;
    added.push_back({kind, part_of(all_ns, share), share, model::Evidence::kInferred});
    added.back().gain = {gain_ns, gain_ns / 2, gain_ns, step_ns};
  };
  // Twice as many micro-batches of half the size leave half of it.
  if (answers.pipeline) add(Kind::kPipelineBubble, answers.pipeline->bubble_share, 0.5);
  if (answers.imbalance) add(Kind::kImbalance, answers.imbalance->share, 1);
  if (const std::optional<Straggler>& late = answers.straggler)
    explained += late->share * (1 - static_cast<double>(late->equally_late.size() + 1) /
                                        static_cast<double>(late->ranks.size()));
  const auto exposed = std::ranges::find_if(
      findings, [](const Finding& each) { return each.kind == Kind::kExposedCommunication && !each.pause; });
  if (explained != 0 && exposed != findings.end()) {
    // Where ranks share a device, that has nearly always one that communicates.
    const double share =
        answers.exposed_share != 0 ? std::min(exposed->share, answers.exposed_share) : exposed->share;
    const double left = std::max(share - explained, 0.0) / exposed->share;
    for (auto& [site, ns] : exposed->sites) ns = part_of(ns, left);
    for (auto& [place, ns] : exposed->library_lines) ns = part_of(ns, left);
    exposed->cost_ns = part_of(exposed->cost_ns, left);
    exposed->share *= left;
    if (std::optional<Finding::Gain>& gain = exposed->gain) {
      const uint64_t most_ns = part_of(gain->of_ns, exposed->share);
      for (uint64_t* ns : {&gain->ns, &gain->low_ns, &gain->high_ns}) *ns = std::min(*ns, most_ns);
    }
    if (exposed->share >= kLeastFindingShare) added.push_back(std::move(*exposed));
    findings.erase(exposed);
  }
  for (Finding& finding : added) {
    const auto gains_less = [&](const Finding& each) {
      return each.kind > Kind::kStraggler && each.gain && finding.gain && each.gain->ns < finding.gain->ns;
    };
    findings.insert(std::ranges::find_if(findings, gains_less), std::move(finding));
  }
}

}  // namespace gputap::analysis

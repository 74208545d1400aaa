#include "analysis/advice/advice.h"

#include <algorithm>
#include <array>
#include <utility>

#include "analysis/advice/description.h"
#include "analysis/advice/proposals.h"

namespace gputap::analysis {
namespace {

using Kind = Finding::Kind;

// Of two remedies, the one that asks for less comes first if it gains `share` of what the other would.
struct Choice {
  Kind full{};
  Kind simple{};
  double share = 0;
};

// Compiling takes minutes and can fail, so it has to gain more before it is preferred to one line. Graphs ask
// for steady shapes on top of that.
constexpr double kShareBeforeCompiling = 0.6;
constexpr auto kChoices =
    std::to_array<Choice>({{Kind::kSmallKernels, Kind::kUnfusedKernels, kShareBeforeCompiling},
                           {Kind::kUnfusedKernels, Kind::kUnfusedAttention, kShareBeforeCompiling},
                           {Kind::kUnfusedKernels, Kind::kLayoutConversion, kShareBeforeCompiling},
                           {Kind::kUnfusedKernels, Kind::kMisalignedShapes, kShareBeforeCompiling},
                           {Kind::kNoMixedPrecision, Kind::kSlowPrecision, 0.8}});

Finding::Gain gain_from(double whole_ns, const model::Estimate& after_ns) {
  const auto saved = [&](double ns) { return rounded_ns(whole_ns - std::clamp(ns, 0.0, whole_ns)); };
  const uint64_t likely = saved(after_ns.likely);
  return {likely, std::min(likely, saved(after_ns.worst)), std::max(likely, saved(after_ns.best)),
          rounded_ns(whole_ns)};
}

// What came once is no part of a steady step. A replay that has it is made without it.
replay::Scenario without_pauses(const replay::Graph& graph, std::span<const Finding> findings) {
  replay::Scenario scenario(graph, replay::Recording::kTakenOut);
  for (const Finding& finding : findings) {
    if (!finding.pause || finding.pause->step == 0 || finding.kind == Kind::kCompilation) continue;
    // It can be in a few pieces, beside which the step's usual ones are short.
    const auto cut = [ns = static_cast<double>(finding.pause->duration_ns)](double piece_ns) {
      return piece_ns > ns / 10 ? std::max(piece_ns - ns, 0.0) : piece_ns;
    };
    const bool is_of_work =
        finding.kind >= Kind::kPageableCopies && finding.kind <= Kind::kExposedCommunication;
    for (Index host = 0; host < graph.host().size(); ++host) {
      if (graph.host()[host].step == finding.pause->step)
        scenario.set_host(host, cut(scenario.host_ns(host)));
    }
    for (Index work = 0; is_of_work && work < graph.work().size(); ++work) {
      const model::Activity& activity = graph.work()[work].activity;
      if (activity.step == finding.pause->step && activity.kind != model::ActivityKind::kCompute)
        scenario.set_work(work, cut(scenario.work_ns(work)));
    }
  }
  return scenario;
}

class Adviser {
 public:
  Adviser(const replay::Graph& graph, const AdviceBasis& basis, std::span<const Finding> findings)
      : basis_(basis),
        work_(graph, basis.program),
        unchanged_(without_pauses(graph, findings)),
        whole_ns_(graph.empty() ? basis.whole_ns : std::max(unchanged_.predict(), 0.0)) {}

  void advise(std::vector<Finding>& findings) const {
    for (Finding& finding : findings) {
      if (finding.has_cost()) predict_wait(finding);
    }
    if (!basis_.has_failed && !work_.graph().empty()) add_busy(findings);
    std::erase_if(findings, [&](const Finding& finding) { return is_negligible(finding); });
    for (const Choice& choice : kChoices) choose(choice, findings);
    if (compiling_brings_tf32(work_))
      choose({Kind::kUnfusedKernels, Kind::kSlowPrecision, kShareBeforeCompiling}, findings);
    std::ranges::stable_sort(findings, std::greater(), [](const Finding& finding) {
      return finding.kind <= Kind::kStraggler ? UINT64_MAX : finding.gain->ns;
    });
  }

 private:
  // A step that is bound by the host is as uncertain as the host's speed.
  double after(const Proposal& proposal, Outlook outlook) const {
    replay::Scenario scenario = unchanged_;
    proposal.change(scenario, outlook);
    const std::span<const replay::HostTime> hosts = work_.graph().host();
    for (Index host = 0; outlook != Outlook::kLikely && host < hosts.size(); ++host) {
      const replay::HostTime& time = hosts[host];
      if (time.kind != replay::HostKind::kBetweenCalls && time.kind != replay::HostKind::kLaunch) continue;
      const double own_ns = std::max({time.ns - time.recording_ns, time.recording_ns, 1.0});
      scenario.scale_host(host,
                          host_speed_[outlook] + model::kOverheadError[outlook] * time.recording_ns / own_ns);
    }
    return model::kReplayError[outlook] * std::max(scenario.predict(), proposal.least_ns[outlook]);
  }

  Finding::Gain gain_of(const Proposal& proposal) const {
    return gain_from(whole_ns_, {after(proposal, Outlook::kWorst), after(proposal, Outlook::kLikely),
                                 after(proposal, Outlook::kBest)});
  }

  // For what is too rare for a sample of the steps to have its true share of it.
  Finding::Gain gain_by_cost(const Finding& finding) const {
    model::Estimate saved{finding.pause ? 0 : 0.5, 1, 1};
    if (finding.kind == Kind::kCompilation) {
      // Only a line's first compilation must stay, and a cache shortens that.
      const double again = work_.graph().sample().is_of_steps ? 1 : basis_.recompiled_share;
      saved = again > 0 ? model::Estimate{again / 2, again, 1} : model::Estimate{0, 0.5, 1};
    }
    const double cost_ns = static_cast<double>(finding.cost_ns) / basis_.repeats;
    const double whole_ns = std::max(basis_.whole_ns, cost_ns);
    return gain_from(whole_ns, {whole_ns - saved.worst * cost_ns, whole_ns - saved.likely * cost_ns,
                                whole_ns - saved.best * cost_ns});
  }

  void predict_straggler(Finding& finding) const {
    replay::Scenario scenario = unchanged_;
    if (work_.graph().empty() || !basis_.straggler || !scenario.bring_to_median(*basis_.straggler)) return;
    const double after_ns = scenario.predict();
    finding.gain = gain_from(whole_ns_, {(after_ns + whole_ns_) / 2, after_ns, after_ns});
  }

  void predict_wait(Finding& finding) const {
    if (finding.kind == Kind::kStraggler) return predict_straggler(finding);
    const std::optional<Proposal> proposal =
        work_.graph().empty() || finding.pause ? std::nullopt : propose_for_wait(work_, finding);
    if (proposal) take_remedy(*proposal, finding);
    finding.gain = proposal && finding.slow_steps == 0 ? gain_of(*proposal) : gain_by_cost(finding);
  }

  static void take_remedy(const Proposal& proposal, Finding& finding) {
    finding.kind = proposal.kind;
    finding.remedy = proposal.remedy;
    finding.present = proposal.present;
    finding.wanted = proposal.wanted;
  }

  void add_busy(std::vector<Finding>& findings) const {
    const std::vector<Throttling> throttled = find_throttling(work_.graph());
    for (const std::optional<Proposal>& proposal :
         {propose_tf32(work_), propose_mixed_precision(work_), propose_alignment(work_),
          propose_fused_attention(work_), propose_channels_last(work_), propose_fused_optimizer(work_),
          propose_compiling(work_), propose_larger_grids(work_), propose_full_clocks(work_, throttled)}) {
      if (!proposal) continue;
      Finding finding = describe(work_, *proposal, whole_ns_, basis_.repeats);
      if (finding.share < kLeastFindingShare) continue;
      take_remedy(*proposal, finding);
      finding.gain = gain_of(*proposal);
      // On a device without TF32, this is the only way to its tensor cores.
      if (finding.kind == Kind::kNoMixedPrecision && lacks_tf32(work_[proposal->pieces[0]]))
        finding.kind = Kind::kSlowPrecision;
      findings.push_back(std::move(finding));
    }
  }

  static bool lacks_tf32(const Piece& piece) {
    const model::Peaks& peaks = piece.limits->peaks;
    return peaks[model::Precision::kTf32] <= peaks[model::Precision::kFloat32];
  }

  // A cause of waiting has been measured to cost enough, and stays unless mending it would be of little use.
  bool is_negligible(const Finding& finding) const {
    if (finding.kind > Kind::kStraggler && static_cast<double>(finding.cost_ns) < basis_.least_cost_ns)
      return true;
    if (finding.kind <= Kind::kStraggler || finding.pause) return false;
    const double least = finding.is_of_busy_gpu() ? kLeastFindingShare : kLeastFindingShare / 2;
    return static_cast<double>(finding.gain->ns) < least * static_cast<double>(finding.gain->of_ns);
  }

  static void choose(const Choice& choice, std::vector<Finding>& findings) {
    const auto find = [&](Kind kind) {
      return std::ranges::find_if(findings,
                                  [&](const Finding& each) { return each.kind == kind && !each.pause; });
    };
    const auto full = find(choice.full);
    const auto simple = find(choice.simple);
    if (full == findings.end() || simple == findings.end()) return;
    const bool is_for_all =
        full->remedy != Finding::Remedy::kBatch && full->remedy != Finding::Remedy::kStaticCache;
    if (is_for_all &&
        static_cast<double>(simple->gain->ns) >= choice.share * static_cast<double>(full->gain->ns)) {
      if (full->gain->ns > simple->gain->ns) simple->alternative = {full->remedy, *full->gain};
      findings.erase(full);
    } else if (choice.full == Kind::kNoMixedPrecision) {
      // They are two remedies of one fault.
      simple->alternative = {std::exchange(simple->remedy, full->remedy),
                             *std::exchange(simple->gain, full->gain)};
      findings.erase(full);
    } else if (choice.full == Kind::kSmallKernels) {
      // There, too, they are mended together.
      if (is_for_all) full->alternative = {simple->remedy, *simple->gain};
      findings.erase(simple);
    }
  }

  const AdviceBasis& basis_;
  Workload work_;
  replay::Scenario unchanged_;
  double whole_ns_;
  model::Estimate host_speed_ = basis_.knows_host_speed ? model::kHostDrift : model::kHostDriftUnderProfiler;
};

}  // namespace

void advise(const replay::Graph& graph, const AdviceBasis& basis, std::vector<Finding>& findings) {
  Adviser(graph, basis, findings).advise(findings);
}

}  // namespace gputap::analysis

// Kernels that pass over memory more often than they must: conversions, an optimizer's, and chains of them.

#include <algorithm>
#include <map>

#include "analysis/advice/proposals.h"

namespace gputap::analysis {
namespace {

using model::KernelRole;

// A fused kernel reads two tensors and writes one.
constexpr model::Estimate kFusedPasses{5, 3, 2};

bool has_shapes(const Piece& piece) { return piece.elements > 0 && piece.limits->are_known(); }

// A call's kernels share the time of all its passes.
void put_channels_last(const Workload& work, replay::Scenario& scenario, std::span<const Index> call,
                       Outlook outlook) {
  const Piece& piece = work[call[0]];
  const bool is_narrow = piece.precision == model::Precision::kBfloat16;
  double ratio = (is_narrow ? model::kNarrowBatchNormRatio : model::kFloat32BatchNormRatio)[outlook];
  if (has_shapes(piece)) {
    double ns = 0;
    for (const Index index : call) ns += work[index].work->ns;
    const double bytes = (piece.is_backward ? 5 : 3) * piece.elements * piece.element_bytes();
    const double share = (is_narrow ? model::kNarrowBatchNormShare : model::kFloat32BatchNormShare)[outlook];
    ratio = (1e9 * bytes / (share * piece.limits->memory_bytes_per_second) + 2 * model::kLeastKernelNs) /
            std::max(ns, 1.0);
  }
  for (const Index index : call) scenario.scale_work(index, std::min(ratio, 1.0));
}

using Runs = std::vector<std::vector<Index>>;

// Parts `pieces` wherever `goes_on` does not hold of two in a row.
Runs runs_of(std::span<const Index> pieces, const std::function<bool(Index, Index)>& goes_on) {
  Runs runs;
  for (const Index index : pieces) {
    if (runs.empty() || !goes_on(runs.back().back(), index)) runs.emplace_back();
    runs.back().push_back(index);
  }
  return runs;
}

// A compiler leaves out the copies and fills among them.
bool are_adjacent(const Workload& work, Index one, Index next) {
  for (Index between = one + 1; between < next; ++between) {
    if (work[between].is_kernel()) return false;
  }
  const model::Activity& first = work[one].work->activity;
  const model::Activity& second = work[next].work->activity;
  return work.share_queue(one, next) && first.step == second.step &&
         first.context.phase == second.context.phase;
}

// Kernels over as many elements become one. Without shapes, all become their longest.
void fuse(const Workload& work, replay::Scenario& scenario, std::span<const Index> chain, Outlook outlook) {
  std::map<double, std::vector<Index>> by_elements;
  for (const Index index : chain)
    by_elements[has_shapes(work[index]) ? work[index].elements : 0].push_back(index);
  for (const auto& [elements, kernels] : by_elements) {
    double all_ns = 0;
    double longest_ns = 0;
    double element_bytes = 4;
    double passes = kFusedPasses[outlook];
    for (const Index index : kernels) {
      all_ns += scenario.work_ns(index);
      longest_ns = std::max(longest_ns, scenario.work_ns(index));
      element_bytes = std::min(element_bytes, work[index].element_bytes());
      // Its sums over the batch must be complete before the second pass.
      if (work[index].role == KernelRole::kBatchNorm) passes = kFusedPasses[outlook] + 2;
    }
    const double ns = elements > 0 ? model::kLeastKernelNs + work[kernels[0]].streaming_ns(
                                                                 passes * elements * element_bytes, outlook)
                                   : longest_ns * kFusedPasses[outlook] / kFusedPasses.likely;
    scenario.set_work(kernels[0], std::min(ns, all_ns));
    for (const Index index : std::span(kernels).subspan(1)) drop(scenario, index, kKeptHostTime[outlook]);
  }
}

}  // namespace

std::optional<Proposal> propose_channels_last(const Workload& work) {
  const auto is_conversion = [](const Piece& piece) { return piece.role == KernelRole::kLayoutConversion; };
  const std::vector<Index> conversions = work.select(is_conversion);
  if (conversions.empty()) return std::nullopt;
  // These run several times faster in that layout too.
  const Runs norms = runs_of(
      work.select([](const Piece& piece) { return piece.is_channels_first; }),
      [&](Index one, Index next) { return next == one + 1 && work[one].elements == work[next].elements; });
  return Proposal{
      Finding::Kind::kLayoutConversion,
      {},
      work.select([&](const Piece& piece) { return is_conversion(piece) || piece.is_channels_first; }),
      [&work, conversions, norms](replay::Scenario& scenario, Outlook outlook) {
        for (const Index index : conversions) drop(scenario, index, 1);
        for (const std::vector<Index>& call : norms) put_channels_last(work, scenario, call, outlook);
      }};
}

std::optional<Proposal> propose_fused_optimizer(const Workload& work) {
  const std::vector<Index> updates = work.select([](const Piece& piece) {
    return piece.is_kernel() && piece.is_of_update() && piece.is_in(model::Surroundings::kFusibleUpdate);
  });
  const auto has = [&](const auto& is_wanted) {
    return std::ranges::any_of(updates, [&](Index index) { return is_wanted(work[index]); });
  };
  if (updates.empty() ||
      has([](const Piece& piece) { return piece.role == KernelRole::kFusedUpdate || piece.is_generated; }))
    return std::nullopt;
  // Plain SGD is one operation already.
  const model::NameId first = work[updates[0]].work->activity.name;
  const bool has_several = has([&](const Piece& piece) { return piece.work->activity.name != first; });
  const double ratio = has([](const Piece& piece) { return piece.takes_root; }) ? model::kFusedAdamRatio
                       : has_several                                            ? model::kFusedSgdRatio
                                                                                : 1;
  const Runs runs = runs_of(updates, [&](Index one, Index next) { return are_adjacent(work, one, next); });
  return Proposal{Finding::Kind::kUnfusedOptimizer,
                  {},
                  updates,
                  [runs, ratio](replay::Scenario& scenario, Outlook outlook) {
                    for (const std::vector<Index>& update : runs) {
                      double ns = 0;
                      for (const Index index : update) ns += scenario.work_ns(index);
                      const double spread = model::kStreamingShare.likely / model::kStreamingShare[outlook];
                      scenario.set_work(update[0], ns * std::min(ratio * spread, 1.0));
                      for (const Index index : std::span(update).subspan(1))
                        drop(scenario, index, model::Estimate{0.5, 0, 0}[outlook]);
                    }
                  }};
}

bool compiling_brings_tf32(const Workload& work) {
  return work.program().trainer == model::Trainer::kHuggingFace && propose_mixed_precision(work);
}

std::optional<Proposal> propose_compiling(const Workload& work) {
  if (!work.is_pytorch()) return std::nullopt;
  const std::vector<Index> eager = work.select(
      [](const Piece& piece) { return piece.is_streaming() && !piece.is_generated && piece.is_of_model(); });
  // What a compiler left alone, it would leave again.
  const double compiled_ns = work.time_of(work.select([](const Piece& piece) { return piece.is_generated; }));
  if (compiled_ns > work.time_of(eager) / 4) return std::nullopt;
  Runs chains = runs_of(eager, [&](Index one, Index next) { return are_adjacent(work, one, next); });
  std::erase_if(chains, [](const std::vector<Index>& chain) { return chain.size() < 2; });
  if (chains.empty()) return std::nullopt;

  Proposal proposal{Finding::Kind::kUnfusedKernels, Finding::Remedy::kCompile};
  for (const std::vector<Index>& chain : chains)
    proposal.pieces.insert(proposal.pieces.end(), chain.begin(), chain.end());
  // The compiler also pads products, and on NVIDIA's GPUs puts the channels last.
  std::vector<Change> also;
  if (const std::optional<Proposal> padded = propose_alignment(work)) also.push_back(padded->change);
  if (const std::optional<Proposal> layout = propose_channels_last(work);
      layout && work.program().runtime == model::Runtime::kCuda)
    also.push_back(layout->change);
  if (const std::optional<Proposal> tf32 = propose_tf32(work); tf32 && compiling_brings_tf32(work))
    also.push_back(tf32->change);
  proposal.change = [&work, chains, also](replay::Scenario& scenario, Outlook outlook) {
    for (const Change& change : also) change(scenario, outlook);
    for (const std::vector<Index>& chain : chains) fuse(work, scenario, chain, outlook);
  };
  return proposal;
}

}  // namespace gputap::analysis

#include "analysis/ranks/rank_answers.h"

#include <algorithm>
#include <future>

namespace gputap::analysis {
namespace {

Imbalance imbalance_of(const Lateness& lateness) {
  Imbalance imbalance{*lateness.changing_share};
  for (const auto& [process, count] : lateness.last) {
    imbalance.rounds += count;
    imbalance.ranks += count != 0 ? 1 : 0;
    imbalance.most = std::max(imbalance.most, count);
  }
  return imbalance;
}

// False where no two ranks met.
bool compare_ranks(const RankFacts& facts, const Exposures& exposures, std::span<const StepLog> steps,
                   CommunicatorTotals& totals, RankAnswers& answers) {
  std::vector<Rounds> rounds = rounds_of(facts.model, exposures, steps);
  Waits waits(rounds);
  exposures.log().match([&](const model::MatchedCollective& collective) {
    totals.add(collective);
    waits.add(collective);
  });
  double exposed_ns = 0;
  double all_ns = 0;
  for (const Rounds& each : rounds) {
    exposed_ns += static_cast<double>(each.exposed_ns);
    all_ns += static_cast<double>(each.ns);
  }
  answers.exposed_share = exposed_ns / std::max(all_ns, 1.0);
  answers.pipeline = find_pipeline(rounds, waits);
  const auto share_of = [&](const Lateness& each) {
    return each.stragglers.empty()
               ? 0
               : each.excess_ns.at(each.stragglers[0]) / static_cast<double>(rounds[each.stragglers[0]].ns);
  };
  Lateness worst;
  for (const std::vector<uint32_t>& job : waits.jobs()) {
    const bool shares_device =
        std::ranges::any_of(job, [&](uint32_t process) { return exposures.shares_device(process); });
    // Where ranks take turns on a device, a transfer's time is mostly theirs.
    if (!shares_device) add_longer_transfers(job, rounds);
    Lateness lateness = lateness_of(job, rounds, waits, shares_device);
    // A pipeline's stages have their steps at different times, so they cannot be compared step by step.
    if (lateness.changing_share > answers.imbalance.value_or(Imbalance()).share && !answers.pipeline)
      answers.imbalance = imbalance_of(lateness);
    if (share_of(lateness) > share_of(worst)) worst = std::move(lateness);
  }
  if (!worst.stragglers.empty())
    answers.straggler =
        describe_straggler(facts, worst, rounds, waits, exposures.shares_device(worst.stragglers[0]));
  return waits.collectives() != 0;
}

}  // namespace

RankAnswers answer_ranks(const model::Model& model, Ranks& ranks, const RankQuestion& question) {
  RankAnswers answers{.clock_correction_ns = model.trace().axis().corrected_ns};
  const std::vector<Rank> all = ranks.finish(question.unfinished);
  auto hang = std::async(model.trace().launch_policy(), [&] {
    return find_collective_hang(model, question.unfinished, has_ended_well(model, all));
  });
  const RankFacts facts{model, all, question.telemetry};
  CommunicatorTotals totals(model.communicators());
  const bool by_kernels = compare_ranks(facts, ranks.kernels, question.steps, totals, answers);
  if (by_kernels || compare_ranks(facts, ranks.ranges, question.steps, totals, answers)) {
    if (answers.straggler) answers.straggler->shown_by = by_kernels ? "kernels" : "ranges";
  } else {
    answers.straggler = find_sampled_straggler(facts, question.span_ns);
  }
  answers.communicators = totals.finish();
  for (const Straggler::Hop& hop :
       answers.straggler ? answers.straggler->path : std::vector<Straggler::Hop>())
    answers.communicators[hop.group].straggler = hop.late;
  answers.hang = hang.get();
  // Of a lone process, its fault says more.
  if (question.has_fault && all.size() == 1) {
    answers.hang.reset();
  } else {
    answers.last_states = last_states(model, all, answers.hang);
  }
  return answers;
}

}  // namespace gputap::analysis

// What the report says of several ranks.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/ranks/communication.h"
#include "analysis/ranks/last_states.h"
#include "analysis/ranks/pipeline.h"
#include "analysis/ranks/straggler.h"

namespace gputap::analysis {

// The ranks wait for whichever comes last, and that changes from step to step.
struct Imbalance {
  double share = 0;
  uint64_t rounds = 0;
  // How many have been last, and the most often that one has.
  uint64_t ranks = 0;
  uint64_t most = 0;
};

struct RankAnswers {
  // By their ids.
  std::vector<CommunicatorSummary> communicators;
  std::optional<Straggler> straggler;
  std::optional<Imbalance> imbalance;
  std::optional<Pipeline> pipeline;
  std::optional<Hang> hang;
  std::vector<LastState> last_states;
  // Of the ranks' rounds, in which they only communicated. 0 without rounds.
  double exposed_share = 0;
  // The most by which collectives moved one host's clock against another's.
  uint64_t clock_correction_ns = 0;
};

struct RankQuestion {
  std::span<const Launch> unfinished;
  std::span<const StepLog> steps;
  std::span<const TelemetrySummary> telemetry;
  // The time of one rank that the findings are of.
  double span_ns = 0;
  bool has_fault = false;
};

// Call it once, when `ranks` has had all the work.
RankAnswers answer_ranks(const model::Model& model, Ranks& ranks, const RankQuestion& question);

}  // namespace gputap::analysis

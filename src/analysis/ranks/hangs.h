// The collective at which a job stopped, or at which its ranks disagreed.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/process_ref.h"
#include "model/model.h"

namespace gputap::analysis {

struct Hang {
  enum class Kind : uint8_t {
    // Some members never came to it.
    kAbsent,
    // They called different functions, or gave different sizes or roots.
    kMismatch,
    // All that have a trace came, and it has not ended.
    kUnfinished,
  };

  struct Call {
    ProcessRef who;
    CollectiveKind kind{};
    Maybe64 bytes;
    // The root or the other end, by its rank in the job.
    Maybe32 peer;
    model::Site site;
  };

  Kind kind{};
  model::GroupId group = 0;
  uint64_t sequence = 0;
  std::vector<Call> entered;
  std::vector<ProcessRef> absent;
  // Processes. None where nothing tells who is wrong.
  std::vector<uint32_t> culprits;
  // Inferred where only their usual order tells.
  model::Evidence evidence{};
  // A peer's call that the first of those left out.
  std::optional<Call> skipped;
  // The processes that wait in any collective, and when the first of them came to this one.
  std::vector<uint32_t> waiting;
  uint64_t since_ns = 0;
  // A mismatch can also pass, with wrong data.
  bool has_stopped = true;
};

// `has_ended_well` where no process was stopped, failed or still runs.
std::optional<Hang> find_collective_hang(const model::Model& model, std::span<const Launch> unfinished,
                                         bool has_ended_well);

}  // namespace gputap::analysis

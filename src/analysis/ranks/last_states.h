// Where each process stood when its trace ended, and who fell out of step.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/findings.h"
#include "analysis/ranks/hangs.h"
#include "analysis/ranks/ranks.h"
#include "base/system.h"

namespace gputap::analysis {

// For which a rank must have stood still, to count as waiting.
inline constexpr uint64_t kLeastStall = kSecond / 2;

struct LastState {
  struct Work {
    std::string name;
    model::Site site;
  };

  bool is_to_blame() const { return is_out_of_step || is_stuck; }

  ProcessRef who;
  std::optional<Work> last_finished;
  std::optional<Work> first_unfinished;
  // Where its Python stood when progress stopped, or else was last seen outside a finished call.
  std::optional<model::Site> host;
  uint64_t collectives = 0;
  bool waits_in_collective = false;
  bool has_exited = false;
  bool is_out_of_step = false;
  // It has the oldest unfinished launch at a stall, and no rank is out of step.
  bool is_stuck = false;
};

// No process was stopped, failed, left work unfinished or still runs.
bool has_ended_well(const model::Model& model, std::span<const Rank> ranks);

// One for each rank. None for a job that ended well, or that only failed.
std::vector<LastState> last_states(const model::Model& model, std::span<const Rank> ranks,
                                   const std::optional<Hang>& hang);

std::optional<Finding> find_hang(std::span<const LastState> states, const std::optional<Hang>& hang);

}  // namespace gputap::analysis

// Where each process stood when its trace ended, and who fell out of step.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/findings.h"
#include "analysis/ranks.h"

namespace gputap::analysis {

struct LastState {
  struct Work {
    std::string name;
    model::Site site;
  };

  bool is_to_blame() const { return is_out_of_step || is_stuck; }

  ProcessRef who;
  std::optional<Work> last_finished;
  std::optional<Work> first_unfinished;
  // Where its Python was last seen outside a finished call.
  std::optional<model::Site> host;
  uint64_t collectives = 0;
  bool waits_in_collective = false;
  bool is_out_of_step = false;
  // It has the oldest unfinished launch at a stall, and no rank is out of step.
  bool is_stuck = false;
};

// One for each rank. None for a job that ended well.
std::vector<LastState> last_states(const model::Model& model, std::span<const Rank> ranks);

std::optional<Finding> find_hang(std::span<const LastState> states);

}  // namespace gputap::analysis

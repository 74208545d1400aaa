// Which kernels may have made a device's fault. The host learns of one long after its launch.
#pragma once

#include <span>
#include <vector>

#include "model/activity.h"

namespace gputap::model {

struct Suspects {
  // The open launches that nothing shows to have ended, oldest first.
  std::vector<Launch> unfinished;
  // Those of them that the facts leave.
  std::vector<Launch> launches;
  // Inferred where a name, or a wait that does not say for what, has ruled any out.
  Evidence evidence{};
};

// `failed` is the first call that returned the fault, or null. `open` holds its process's, oldest first.
Suspects find_suspects(const Model& model, const Fault& fault, const Call* failed,
                       std::span<const Launch> open);

}  // namespace gputap::model

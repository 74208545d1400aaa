#pragma once

#include <optional>

#include "analysis/replays.h"
#include "report/json_values.h"

namespace gputap::report {

// The keys `critical_path` and `replay`.
void add_replay_json(const std::optional<analysis::Replay>& replay, Json& report);

}  // namespace gputap::report

#pragma once

#include "model/step_search.h"

namespace gputap::model::step_rules {

// Kernels' names, or a graph's replays, that repeat with a period which cannot be that of layers.
Found steps_by_patterns(const Search& search);

}  // namespace gputap::model::step_rules

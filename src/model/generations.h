// Finds where a language model read a prompt, and where it made each further token.
#pragma once

#include <vector>

#include "model/phases.h"
#include "model/stretches.h"
#include "trace/windows.h"

namespace gputap::model {

// In order, and apart. None where the evidence is weak.
std::vector<Generation> find_generations(const Stacks& stacks, const Stretches& stretches,
                                         const trace::Windows& windows);

}  // namespace gputap::model

// Tells which recordings belong to one run of a job. docs/recording.md has the rules.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "store/run_facts.h"

namespace gputap::formats {

// Each run as its places in `traces`, the run that began last first.
std::vector<std::vector<size_t>> separate_runs(std::span<const store::RunFacts> traces);

}  // namespace gputap::formats

// What `diff` says of the two runs' findings.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "analysis/comparison/outcomes.h"
#include "report/json_values.h"

namespace gputap::report {

std::string outcomes_section(std::span<const analysis::FindingOutcome> outcomes, size_t width);
Json outcome_json(const analysis::FindingOutcome& outcome);

}  // namespace gputap::report

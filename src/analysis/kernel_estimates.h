// How far the totals of a light recording may be off, by the spread of the kernels that were timed.
#pragma once

#include <span>

#include "analysis/groups.h"

namespace gputap::analysis {

// Gives the ends of a 95% interval to each of the kernels that were timed by sample.
void add_estimates(const model::Model& model, std::span<Group> kernels);

}  // namespace gputap::analysis

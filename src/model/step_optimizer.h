#pragma once

#include "model/step_ranges.h"
#include "model/step_search.h"
#include "model/step_sites.h"

namespace gputap::model::step_rules {

// A step runs from the end of one update to the end of the next, and so holds all its micro-batches.
Found steps_by_optimizer(const Search& search, const SitesByProcess& sites, const Families& families);

}  // namespace gputap::model::step_rules

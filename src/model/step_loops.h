#pragma once

#include "model/step_search.h"
#include "model/step_sites.h"

namespace gputap::model::step_rules {

// The outermost loop that the calls' stacks show, where it is neither over epochs nor over layers.
Found steps_by_loops(const Search& search, const SitesByProcess& sites);

}  // namespace gputap::model::step_rules

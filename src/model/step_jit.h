// Steps from the runs of jitted functions.
#pragma once

#include "model/step_search.h"
#include "trace/range_names.h"

namespace gputap::model::step_rules {

// A loop of XLA's own, as a scan is, launches from the same line as the program's loop around it. Only XLA's
// range around each run tells the two apart.
Found steps_by_jitted_functions(const Search& search, const trace::RangeNames& names);

}  // namespace gputap::model::step_rules

// Slices go by these names too, so trace/ has them.
#pragma once

#include "trace/name_ids.h"
#include "trace/range_names.h"

namespace gputap::model {

using RangeNameId = trace::RangeNameId;
using RangeNames = trace::RangeNames;
using trace::without_ids;  // NOLINT(misc-unused-using-decls): it is for those that include this

}  // namespace gputap::model

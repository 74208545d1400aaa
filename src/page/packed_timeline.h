// As much of the timeline as one file can hold.
#pragma once

#include <string>
#include <vector>

#include "page/timeline_json.h"

namespace gputap::page {

// JSON, deflated and in Base64, of at most about 7 MB. Where the whole does not fit, its long slices do, and
// all that lies in the `favoured` stretches, or in their beginnings.
std::string pack_timeline(const model::Model& model, const Indexes& indexes,
                          const std::vector<trace::Interval>& favoured);

}  // namespace gputap::page

#pragma once

#include "report/wording.h"

namespace gputap::report {

// For a finding of a GPU that waits or is busy, as if it recurred.
FindingText speed_text(const analysis::Finding& finding, const analysis::Answers& answers,
                       const ShortNames& names);

}  // namespace gputap::report

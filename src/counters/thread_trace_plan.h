#pragma once

#include <set>
#include <span>
#include <string>

#include "counters/catalogue.h"
#include "counters/request.h"

namespace gputap::counters {

// Checks the request's settings, and adds the counters that go inside AMD's trace: names or event numbers of
// the SQ block. Throws UsageError.
void plan_thread_trace(Request& request, const std::set<std::string>& architectures,
                       std::span<const std::string> counters, const Sources& sources);

}  // namespace gputap::counters

// What a record says beyond its name and times, in words.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "trace/trace.h"

namespace gputap::timeline {

using Facts = std::vector<std::pair<std::string_view, std::string>>;

Facts facts_of(const trace::Trace& trace, const Dispatch& kernel);
Facts facts_of(const trace::Trace& trace, const Copy& copy);
Facts facts_of(const trace::Trace& trace, const Fill& fill);
Facts facts_of(const trace::Trace& trace, const Call& call);
Facts facts_of(const trace::Trace& trace, const Range& range);
Facts facts_of(const trace::Trace& trace, const Operator& operation);

}  // namespace gputap::timeline

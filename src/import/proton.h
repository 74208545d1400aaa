// The .hatchet files of Triton's Proton: a tree of scopes, with totals for each kernel and no start times.
#pragma once

#include <string>

#include "import/trace_builder.h"

namespace gputap::formats {

Backend import_proton(const std::string& path, TraceBuilder& trace);

}  // namespace gputap::formats

#pragma once

#include <span>
#include <string>
#include <vector>

#include "store/trace_file.h"

namespace gputap::analysis {

// For output that has no place to say what is missing from its traces.
std::vector<std::string> gap_warnings(std::span<store::TraceFile> files);

}  // namespace gputap::analysis

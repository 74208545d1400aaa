#pragma once

#include <span>
#include <string>
#include <vector>

#include "import/inputs.h"
#include "store/trace_file.h"

namespace gputap::cli {

using Traces = formats::Inputs;

// Opens the TRACE operands of a command, and tells on standard error what it leaves out.
Traces open_traces(const std::vector<std::string>& operands, formats::RunChoice run = {});
// The same, without the warning that separate runs are added up.
Traces open_traces_to_sort(const std::vector<std::string>& operands, formats::RunChoice run);

// For output that has no place to say what is missing. Call it last, since reading finds damage.
void warn_of_gaps(std::span<store::TraceFile> files);

}  // namespace gputap::cli

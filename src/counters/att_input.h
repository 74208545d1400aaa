// rocprofv2's input file for a thread trace: `att: TARGET_CU=1`, and then one KEY=value on each line.
#pragma once

#include "counters/input_file.h"

namespace gputap::counters {

bool has_att_line(std::string_view text);

// Throws UsageError, with the line.
InputFile read_att_lines(const std::string& path, std::string_view text);

}  // namespace gputap::counters

// rocprofv3's flags, which are also the keys of its jobs.
#pragma once

#include <vector>

#include "cli/rocprof/flags.h"

namespace gputap::cli {

std::vector<RocprofFlag> v3_flags();

// The settings of one job: the command line's, then the input file's, then the environment's. Throws
// counters::UsageError for an unknown key, and for whatever is switched on and gputap cannot do.
counters::Settings v3_settings(counters::Settings command_line, const counters::InputJob& job);

}  // namespace gputap::cli

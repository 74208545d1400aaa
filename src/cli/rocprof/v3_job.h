// What rocprofv3's settings come to. Both throw counters::UsageError.
#pragma once

#include "cli/rocprof/flags.h"

namespace gputap::cli {

// Without the entry's counters, launches and GPUs.
RocprofJob v3_job(const counters::Settings& command_line, const counters::InputJob& entry);

// Once the job has those too. rocprofv3 passes over a setting that has nothing to act on, and this says so.
void drop_idle_settings(RocprofJob& job);

}  // namespace gputap::cli

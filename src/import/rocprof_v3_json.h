// rocprofv3's PID_results.json.
#pragma once

#include <string>

#include "base/progress.h"
#include "import/rocprof_run.h"

namespace gputap::formats {

void import_rocprof_v3_json(const std::string& path, RocprofRun& run, const Progress& progress);

}  // namespace gputap::formats

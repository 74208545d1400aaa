// The Chrome trace of rocprof v1.
#pragma once

#include <string>

#include "base/progress.h"
#include "import/rocprof_run.h"

namespace gputap::formats {

void import_rocprof_json(const std::string& path, RocprofRun& run, const Progress& progress);

}  // namespace gputap::formats

// The Chrome trace of rocprof v1.
#pragma once

#include <string>

#include "import/rocprof_run.h"

namespace gputap::formats {

void import_rocprof_json(const std::string& path, RocprofRun& run, const analysis::Progress& progress);

}  // namespace gputap::formats

// torch.profiler's JSON, which its Kineto library writes, and gputap's own export in that dialect.
#pragma once

#include <string>

#include "base/progress.h"
#include "import/trace_builder.h"

namespace gputap::formats {

// Returns the back end that it was recorded on.
Backend import_kineto(const std::string& path, TraceBuilder& trace, const Progress& progress);

}  // namespace gputap::formats

// The profiles of JAX and TensorFlow.
#pragma once

#include <string>
#include <string_view>

#include "base/progress.h"
#include "import/trace_builder.h"

namespace gputap::formats {

// By the file's first bytes.
bool is_xplane(std::string_view head);

Backend import_xplane(const std::string& path, TraceBuilder& trace, const Progress& progress);
// The trace.json.gz that is written beside one.
Backend import_xla_json(const std::string& path, TraceBuilder& trace, const Progress& progress);

}  // namespace gputap::formats

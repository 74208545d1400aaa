// Opens any trace. A foreign one is converted into a nameless temporary file, so that every command reads one
// format.
#pragma once

#include <span>
#include <vector>

#include "base/progress.h"
#include "import/source.h"
#include "store/trace_file.h"

namespace gputap::formats {

// Files that one run of a profiler wrote become one trace. Throws, naming the file and the cause.
std::vector<store::TraceFile> open_sources(std::span<const Source> sources, const Progress& progress = {});

}  // namespace gputap::formats

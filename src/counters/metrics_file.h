// Files that define counters and metrics: rocprof's XML, and both layouts of rocprofv3's YAML.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "counters/catalogue.h"

namespace gputap::counters {

// Adds those for `architecture`, over any of the same name, and gives their number. Throws UsageError where
// the file as a whole cannot be read.
size_t read_metrics_file(const std::string& path, std::string_view architecture, Definitions& into);

// gputap's own definitions for AMD's GPUs, in rocprof's XML.
std::string built_in_metrics_file();

}  // namespace gputap::counters

// Plugins that were built for rocprofv2. They call librocprofiler64.so.2, so that runs them inside the
// command.
#pragma once

#include <filesystem>
#include <string>

#include "cli/commands.h"
#include "cli/rocprof/flags.h"

namespace gputap::cli {

// The file that --plugin, or else ROCPROFILER_PLUGIN_LIB, names. Empty for a plugin that gputap stands in
// for. These two throw counters::UsageError.
std::string find_plugin(const std::string& given);
void check_plugin_job(const RocprofJob& job, const record::RecordOptions& options);

// Gives the command's exit status. Throws where the plugin failed.
int run_with_plugin(const RocprofJob& job, RecordArguments recording, const std::filesystem::path& scratch);

}  // namespace gputap::cli

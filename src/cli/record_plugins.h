// Output plugins on `record`. They run in a child of the recorder, after the trace is whole, so that none can
// harm the job, the trace or the exit status.
#pragma once

#include <string>

#include "cli/commands.h"

namespace gputap::cli {

// Says why not.
bool can_load_plugins(const PluginArguments& plugins);

// Says what went wrong.
void run_plugins(const PluginArguments& plugins, const std::string& trace,
                 const record::InheritedSignals& signals);

}  // namespace gputap::cli

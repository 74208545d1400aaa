// Runs the plugin that `gputap rocprofv2 --plugin` names. Without one, these do nothing.
#pragma once

namespace gputap::rocprofiler_v2 {

// As the library is loaded, so that the calls and markers before the runtime's start are not lost.
void listen_for_plugin();
// Once the runtime has started, since plugins may call it.
void start_plugin();

}  // namespace gputap::rocprofiler_v2

// How the library hears of the runtime's start and of its code objects.

#include <pthread.h>

#include "base/per_process.h"
#include "compat/rocprofiler_v2/code_objects.h"
#include "compat/rocprofiler_v2/failure.h"
#include "compat/rocprofiler_v2/plugin_host.h"
#include "compat/rocprofiler_v2/runtime.h"
#include "compat/rocprofiler_v2/sessions.h"

namespace gputap::rocprofiler_v2 {
namespace {

void on_runtime_start() {
  note_runtime_start();
  Sessions::flush_at_exit();
  start_plugin();
}

// The agent's C++ runtime is not this library's, so no exception may reach it.
constexpr HsaClient kClient{
    .on_start = [] { with_status("rocprofiler", on_runtime_start); },
    .on_code = [](const LoadedCode& code) { with_status("rocprofiler", [&] { code_objects().note(code); }); },
    .on_end = [] { with_status("rocprofiler", [] { code_objects().unload_all(); }); }};

[[gnu::constructor]] void join_agent() {
  pthread_atfork(nullptr, nullptr, [] { ++fork_generation; });
  agent().hsa->add_client(&kClient);
  with_status("rocprofiler", listen_for_plugin);
}

}  // namespace
}  // namespace gputap::rocprofiler_v2

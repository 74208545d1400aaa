// What makes libgputap and libroctracer64 HSA tools. The agent cannot export names as common as these,
// because it is preloaded into every process.

#include <cstdint>
#include <cstdlib>

#include "schema/agent_api.h"
#include "schema/hsa_tools.h"

namespace {

// The runtime may start at any time from now on, and nothing of gputap runs between that and its choice of
// tools.
[[gnu::constructor]] void ask_to_be_loaded_beside_the_sdk() { setenv(gputap::kHsaKeepToolsVariable, "1", 0); }

}  // namespace

extern "C" {

// From ROCm 5.3 on, the runtime takes any loaded library with this symbol as a tool. The lowest goes first.
extern const uint32_t HSA_AMD_TOOL_PRIORITY = 25;

#ifndef GPUTAP_OWN_ON_LOAD
bool OnLoad(void* table, uint64_t /*version*/, uint64_t /*failed_count*/, const char* const* /*failed*/) {
  return gputap_agent_api_v1.hsa->load(table);
}

void OnUnload() { gputap_agent_api_v1.hsa->unload(); }
#endif
}

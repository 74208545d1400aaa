#include "compat/rocprofiler_v1/tool.h"

#include <dlfcn.h>

#include <atomic>
#include <cstring>
#include <utility>

#include "base/system.h"
#include "compat/rocprofiler_v1/hsa_callbacks.h"
#include "compat/rocprofiler_v1/queue_callbacks.h"

namespace gputap::rocprofiler_v1 {
namespace {

std::atomic<bool> has_joined{false};

// These are used only under the runtime's own lock for starting and shutting down.
enum class ToolState : uint8_t { kUntried, kStarted, kFailed };
ToolState tool_state = ToolState::kUntried;
void (*unload_tool)() = nullptr;
// It was this library's OnLoad that gave the agent the runtime's tables.
bool has_loaded_agent = false;

void join_runtime() {
  const std::string_view mode = environment_value("ROCP_HSA_INTERCEPT");
  if (!mode.empty() && mode != "0" && mode != "1" && mode != "2") {
    throw Failure{"ROCP_HSA_INTERCEPT is \"" + std::string(mode) +
                  "\"; give 0 to count whole GPUs, 1 to intercept dispatches, or 2 to time them as well"};
  }
  require(gputap_agent_api_v1.initialize(GPUTAP_BACKEND_HSA) == GPUTAP_SUCCESS,
          gputap_agent_api_v1.last_error());
  profiling().set_client(&queue_callbacks());
  auto lock = lock_library();
  library().sees_all_queues = mode == "1" || mode == "2";
  library().settings.timestamp_on = mode == "2" ? 1 : 0;
  lock.unlock();
  update_hsa_callbacks();
  has_joined = true;
}

template <class Function>
Function* symbol_of(void* tool, const char* name) {
  void* symbol = dlsym(tool, name);
  dlerror();
  return reinterpret_cast<Function*>(symbol);
}

// It is never closed: one of its handlers may still be returning.
void load_tool(const std::string& path) {
  void* tool = dlopen(path.c_str(), RTLD_NOW);
  if (tool == nullptr) throw Failure{std::string("ROCP_TOOL_LIB cannot be loaded: ") + dlerror()};
  const auto load = symbol_of<void()>(tool, "OnLoadTool");
  const auto load_with_settings = symbol_of<void(rocprofiler_settings_t*)>(tool, "OnLoadToolProp");
  const auto unload = symbol_of<void()>(tool, "OnUnloadTool");
  if ((load == nullptr && load_with_settings == nullptr) || unload == nullptr)
    throw Failure{"ROCP_TOOL_LIB " + path + " must export OnUnloadTool, and OnLoadTool or OnLoadToolProp"};
  // In place, so that a trace which the tool opens in there has the size that it has just set.
  load != nullptr ? load() : load_with_settings(&library().settings);
  unload_tool = unload;
  profiling().set_client(&queue_callbacks());
  update_hsa_callbacks();
}

// Through whichever of gputap's libraries the runtime loads first.
void start_tool() {
  if (tool_state != ToolState::kUntried) return;
  tool_state = ToolState::kStarted;
  const hsa_status_t status = with_status([] {
    join_runtime();
    require_runtime();
    if (const std::string path(environment_value("ROCP_TOOL_LIB")); !path.empty()) load_tool(path);
  });
  if (status == HSA_STATUS_SUCCESS) return;
  tool_state = ToolState::kFailed;
  print_last_message();
}

void end_tool() {
  if (const auto unload = std::exchange(unload_tool, nullptr)) with_status(unload);
  with_status([] {
    queue_callbacks().remove();
    set_hsa_callbacks({}, nullptr);
  });
  tool_state = ToolState::kUntried;
  has_joined = false;
}

bool is_runtime(const void* code) {
  Dl_info library{};
  return dladdr(code, &library) != 0 && std::strstr(library.dli_fname, "hsa-runtime") != nullptr;
}

constexpr HsaClient kClient{start_tool, report_code, end_tool};

[[gnu::constructor]] void ask_for_the_queues() { gputap_agent_api_v1.hsa->add_client(&kClient); }

}  // namespace

void require_runtime() {
  // Inside `gputap record`, a program can also open the library after hsa_init.
  if (!has_joined && gputap_agent_api_v1.hsa->is_running()) join_runtime();
  if (!has_joined) throw Failure{"call hsa_init first", HSA_STATUS_ERROR_NOT_INITIALIZED};
  require(profiling().is_ready(),
          "the HSA runtime was in use before this library was loaded; link it, or name it in HSA_TOOLS_LIB");
}

}  // namespace gputap::rocprofiler_v1

using namespace gputap::rocprofiler_v1;

extern "C" {

// Omnitrace calls this from its own OnLoad, also where the runtime has done so, and never calls OnUnload.
bool OnLoad(void* table, uint64_t /*version*/, uint64_t /*failed_count*/, const char* const* /*failed*/) {
  const gputap::HsaHooks& agent = *gputap_agent_api_v1.hsa;
  if (profiling().function("hsa_init") == nullptr) has_loaded_agent = agent.load(table);
  start_tool();
  const bool has_started = tool_state == ToolState::kStarted;
  // The runtime calls no OnUnload after a failure either.
  if ((!has_started || !is_runtime(__builtin_return_address(0))) && std::exchange(has_loaded_agent, false))
    has_started ? profiling().unload_at_shut_down() : agent.unload();
  return has_started;
}

void OnUnload() {
  if (std::exchange(has_loaded_agent, false)) gputap_agent_api_v1.hsa->unload();
}
}

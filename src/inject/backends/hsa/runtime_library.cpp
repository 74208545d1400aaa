#include "inject/backends/hsa/runtime_library.h"

#include <atomic>
#include <mutex>

#include "inject/backends/hsa/devices.h"
#include "inject/backends/hsa/hip.h"
#include "inject/core/host.h"

namespace gputap::hsa {
namespace {

struct Description {
  std::mutex mutex;
  std::atomic<bool> is_done{false};
};

}  // namespace

RuntimeLibrary::RuntimeLibrary() {
  if (library_.handle() == nullptr) return;
#define GPUTAP_FIND(name) inject::find_function(library_.handle(), #name, functions_.name)
  if (GPUTAP_FIND(hsa_shut_down) && GPUTAP_FIND(hsa_system_get_info) && GPUTAP_FIND(hsa_iterate_agents) &&
      GPUTAP_FIND(hsa_agent_get_info) && GPUTAP_FIND(hsa_amd_agent_iterate_memory_pools) &&
      GPUTAP_FIND(hsa_amd_memory_pool_get_info) && GPUTAP_FIND(hsa_amd_pointer_info)) {
    GPUTAP_FIND(hsa_init);
  }
#undef GPUTAP_FIND
}

bool RuntimeLibrary::is_running() const {
  uint16_t major = 0;
  return is_loaded() &&
         functions_.hsa_system_get_info(HSA_SYSTEM_INFO_VERSION_MAJOR, &major) == HSA_STATUS_SUCCESS;
}

void describe_devices_once() {
  auto& description = inject::per_process<Description>();
  if (description.is_done) return;
  const RuntimeLibrary library;
  const std::lock_guard lock(description.mutex);
  if (description.is_done || !library.is_running()) return;
  devices().scan(library.functions(), is_hip_loaded());
  description.is_done = true;
}

void set_devices_described(bool described) { inject::per_process<Description>().is_done = described; }

}  // namespace gputap::hsa

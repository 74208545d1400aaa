// The runtime's agents: its CPUs and GPUs. Any thread.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "inject/backends/hsa/functions.h"
#include "schema/records.h"

namespace gputap::hsa {

struct Device {
  hsa_agent_t handle{};
  // The driver's number, which counts CPUs too. Records use it, since it stays the same when the runtime
  // restarts.
  uint32_t node = 0;
  bool is_gpu = false;
  // The application's number. Absent for a CPU, and for a GPU that is hidden from HIP.
  Maybe32 index;
};

class Devices {
 public:
  // Lists the agents anew, and describes the GPUs that the application can use.
  void scan(const Functions& functions, bool numbers_as_hip);
  void clear();

  std::optional<Device> by_handle(hsa_agent_t handle);
  std::optional<Device> by_index(uint32_t index);
  std::optional<Device> by_node(uint32_t node);
  // A GPU's properties, without its names. Also for one that is hidden from HIP.
  gputap::Device record_of(hsa_agent_t gpu);
  // A memory region has the handle of its pool.
  std::optional<Device> by_pool(uint64_t pool);
  // Absent where the runtime does not know the address: pageable, managed and, before ROCm 7, mapped memory.
  std::optional<Device> owner_of(const void* address);
  // Host memory that GPUs can be given, and that neither side caches.
  hsa_amd_memory_pool_t shared_pool();
  // The GPU's own memory.
  hsa_amd_memory_pool_t local_pool(hsa_agent_t gpu);

 private:
  struct Entry {
    Device device;
    std::vector<uint64_t> pools;
    gputap::Device record;
  };

  template <class Predicate>
  std::optional<Device> find(Predicate&& predicate);
  template <class Predicate>
  hsa_amd_memory_pool_t find_pool(uint32_t flag, Predicate&& is_owner);

  std::mutex mutex_;
  std::vector<Entry> entries_;
  // The tool's, or the library's where there is no tool.
  std::atomic<decltype(Functions::hsa_amd_pointer_info)> pointer_info_{nullptr};
};

Devices& devices();

// Such as "gfx90a".
std::string architecture_of(const Functions& functions, hsa_agent_t agent);

}  // namespace gputap::hsa

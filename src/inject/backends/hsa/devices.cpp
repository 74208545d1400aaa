#include "inject/backends/hsa/devices.h"

#include <algorithm>
#include <array>

#include "inject/backends/hsa/visible_devices.h"
#include "inject/core/agent.h"

namespace gputap::hsa {
namespace {

std::string text_of(const Functions& functions, hsa_agent_t agent, int attribute) {
  // The runtime writes up to 64 bytes.
  return info<std::array<char, 65>>(functions.hsa_agent_get_info, agent, attribute).data();
}

template <class Item, class Iterate, class... Owner>
std::vector<Item> list(Iterate iterate, Owner... owner) {
  std::vector<Item> items;
  iterate(
      owner...,
      [](Item item, void* out) {
        inject::guarded([&] { static_cast<std::vector<Item>*>(out)->push_back(item); });
        return HSA_STATUS_SUCCESS;
      },
      &items);
  return items;
}

template <class T>
Maybe<T> unless_zero(T value) {
  return value != 0 ? Maybe<T>(value) : Maybe<T>();
}

// HSA_AMD_AGENT_INFO_NUM_XCC, which ROCm 5.2 lacks.
constexpr int kDiesAttribute = 0xA111;

// By the clock that the driver reports: 2 for HBM2, 4 for HBM3. Cards with GDDR differ among themselves.
uint64_t transfers_per_memory_cycle(std::string_view architecture) {
  if (architecture.starts_with("gfx94") || architecture.starts_with("gfx95")) return 4;
  return architecture == "gfx900" || architecture == "gfx906" || architecture == "gfx908" ||
                 architecture == "gfx90a"
             ? 2
             : 0;
}

gputap::Device properties_of(const Functions& functions, const Device& gpu,
                             const std::vector<uint64_t>& pools) {
  const auto number = [&](int attribute) {
    return info<uint32_t>(functions.hsa_agent_get_info, gpu.handle, attribute);
  };
  const auto largest_pool = [&](hsa_amd_segment_t segment) {
    uint64_t bytes = 0;
    for (const uint64_t handle : pools) {
      const hsa_amd_memory_pool_t pool{handle};
      if (info<hsa_amd_segment_t>(functions.hsa_amd_memory_pool_get_info, pool,
                                  HSA_AMD_MEMORY_POOL_INFO_SEGMENT) == segment)
        bytes = std::max(bytes, info<uint64_t>(functions.hsa_amd_memory_pool_get_info, pool,
                                               HSA_AMD_MEMORY_POOL_INFO_SIZE));
    }
    return unless_zero(bytes);
  };
  const auto caches =
      info<std::array<uint32_t, 4>>(functions.hsa_agent_get_info, gpu.handle, HSA_AGENT_INFO_CACHE_SIZE);
  gputap::Device record{.backend = Backend::kHsa,
                        .kind = DeviceKind::kGpu,
                        .agent = gpu.node,
                        .compute_units = unless_zero(number(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT)),
                        .clock_mhz = unless_zero(number(HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY)),
                        .wave_size = unless_zero(number(HSA_AGENT_INFO_WAVEFRONT_SIZE)),
                        .max_workgroup_size = unless_zero(number(HSA_AGENT_INFO_WORKGROUP_MAX_SIZE)),
                        .lds_bytes = largest_pool(HSA_AMD_SEGMENT_GROUP),
                        .cache_bytes = unless_zero<uint64_t>(caches[1]),
                        .memory_bytes = largest_pool(HSA_AMD_SEGMENT_GLOBAL),
                        .node = gpu.node,
                        .dies = std::max(1U, number(kDiesAttribute)),
                        .shader_engines = unless_zero(number(HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES)),
                        .arrays_per_engine = unless_zero(number(HSA_AMD_AGENT_INFO_NUM_SHADER_ARRAYS_PER_SE)),
                        .simds_per_unit = unless_zero(number(HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU)),
                        .waves_per_unit = unless_zero(number(HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU))};
  record.memory_bytes_per_second =
      unless_zero(transfers_per_memory_cycle(architecture_of(functions, gpu.handle)) *
                  number(HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY) * 1'000'000 *
                  number(HSA_AMD_AGENT_INFO_MEMORY_WIDTH) / 8);
  return record;
}

void describe(const Functions& functions, const Device& gpu, gputap::Device record) {
  record.index = *gpu.index;
  const std::string architecture = architecture_of(functions, gpu.handle);
  const std::string product = text_of(functions, gpu.handle, HSA_AMD_AGENT_INFO_PRODUCT_NAME);
  std::string identity = text_of(functions, gpu.handle, HSA_AMD_AGENT_INFO_UUID);
  // The first part is "GPU-XX" where the card has no serial number, and the partitions of one card share it.
  identity += "/" + std::to_string(gpu.node);
  if (inject::Writer out; out) {
    record.name = out.text(product.empty() ? architecture : product);
    record.vendor = out.text("AMD");
    record.architecture = out.text(architecture);
    record.identity = out.text(identity);
    out.write(record);
  }
}

}  // namespace

std::string architecture_of(const Functions& functions, hsa_agent_t agent) {
  return text_of(functions, agent, HSA_AGENT_INFO_NAME);
}

void Devices::scan(const Functions& functions, bool numbers_as_hip) {
  std::vector<Entry> entries;
  std::vector<size_t> gpus;
  std::vector<std::string> uuids;
  for (const hsa_agent_t handle : list<hsa_agent_t>(functions.hsa_iterate_agents)) {
    Entry& entry = entries.emplace_back();
    entry.device = {handle,
                    info<uint32_t>(functions.hsa_agent_get_info, handle, HSA_AMD_AGENT_INFO_DRIVER_NODE_ID),
                    info<hsa_device_type_t>(functions.hsa_agent_get_info, handle, HSA_AGENT_INFO_DEVICE) ==
                        HSA_DEVICE_TYPE_GPU};
    for (const auto pool : list<hsa_amd_memory_pool_t>(functions.hsa_amd_agent_iterate_memory_pools, handle))
      entry.pools.push_back(pool.handle);
    if (!entry.device.is_gpu) continue;
    entry.record = properties_of(functions, entry.device, entry.pools);
    gpus.push_back(entries.size() - 1);
    uuids.push_back(text_of(functions, handle, HSA_AMD_AGENT_INFO_UUID));
  }
  uint32_t index = 0;
  for (const size_t visible : visible_devices(numbers_as_hip ? hip_device_list() : "", uuids)) {
    Entry& entry = entries[gpus[visible]];
    entry.device.index = index++;
    describe(functions, entry.device, entry.record);
  }
  const std::lock_guard lock(mutex_);
  entries_ = std::move(entries);
  pointer_info_ = functions.hsa_amd_pointer_info;
}

void Devices::clear() {
  const std::lock_guard lock(mutex_);
  entries_.clear();
  pointer_info_ = nullptr;
}

template <class Predicate>
std::optional<Device> Devices::find(Predicate&& predicate) {
  const std::lock_guard lock(mutex_);
  const auto found = std::find_if(entries_.begin(), entries_.end(), predicate);
  return found != entries_.end() ? std::optional(found->device) : std::nullopt;
}

std::optional<Device> Devices::by_handle(hsa_agent_t handle) {
  return find([&](const Entry& entry) { return entry.device.handle.handle == handle.handle; });
}

std::optional<Device> Devices::by_index(uint32_t index) {
  return find([&](const Entry& entry) { return entry.device.index == Maybe32(index); });
}

std::optional<Device> Devices::by_node(uint32_t node) {
  return find([&](const Entry& entry) { return entry.device.node == node; });
}

gputap::Device Devices::record_of(hsa_agent_t gpu) {
  const std::lock_guard lock(mutex_);
  for (const Entry& entry : entries_) {
    if (entry.device.handle.handle == gpu.handle) return entry.record;
  }
  return {};
}

std::optional<Device> Devices::by_pool(uint64_t pool) {
  return find(
      [&](const Entry& entry) { return std::count(entry.pools.begin(), entry.pools.end(), pool) != 0; });
}

std::optional<Device> Devices::owner_of(const void* address) {
  const auto ask = pointer_info_.load();
  hsa_amd_pointer_info_t pointer{.size = sizeof pointer};
  if (address == nullptr || ask == nullptr ||
      ask(const_cast<void*>(address), &pointer, nullptr, nullptr, nullptr) != HSA_STATUS_SUCCESS ||
      pointer.type == HSA_EXT_POINTER_TYPE_UNKNOWN)
    return std::nullopt;
  return pointer.type == HSA_EXT_POINTER_TYPE_LOCKED ? Device{} : by_handle(pointer.agentOwner);
}

template <class Predicate>
hsa_amd_memory_pool_t Devices::find_pool(uint32_t flag, Predicate&& is_owner) {
  const std::lock_guard lock(mutex_);
  for (const Entry& entry : entries_) {
    for (const uint64_t handle : entry.pools) {
      const hsa_amd_memory_pool_t pool{handle};
      const auto flags =
          info<uint32_t>(runtime.hsa_amd_memory_pool_get_info, pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS);
      if (is_owner(entry.device) && (flags & flag) != 0) return pool;
    }
  }
  return {};
}

hsa_amd_memory_pool_t Devices::shared_pool() {
  return find_pool(HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT,
                   [](const Device& device) { return !device.is_gpu; });
}

hsa_amd_memory_pool_t Devices::local_pool(hsa_agent_t gpu) {
  return find_pool(HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED,
                   [&](const Device& device) { return device.handle.handle == gpu.handle; });
}

Devices& devices() { return inject::per_process<Devices>(); }

}  // namespace gputap::hsa

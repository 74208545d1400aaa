#include "amdsim/topology.h"

#include <unistd.h>

#include <charconv>
#include <initializer_list>
#include <utility>

#include "amdsim/device.h"

namespace amdsim {
namespace {

std::string properties(std::initializer_list<std::pair<const char*, uint64_t>> list) {
  std::string text;
  for (const auto& [name, value] : list) text += std::string(name) + ' ' + std::to_string(value) + '\n';
  return text;
}

uint64_t system_value(int name) { return static_cast<uint64_t>(sysconf(name)); }

uint64_t first_simd_id(uint32_t node) { return 0x80000000 + node * 0x1000; }

std::string cpu_node() {
  // A link from the CPU to a GPU is what tells HIP that it may touch that GPU's memory directly.
  const uint32_t links = settings().has_large_bar ? settings().gpus : 0;
  return properties({{"cpu_cores_count", system_value(_SC_NPROCESSORS_ONLN)},
                     {"simd_count", 0},
                     {"mem_banks_count", 1},
                     {"caches_count", 0},
                     {"io_links_count", links},
                     {"cpu_core_id_base", 0},
                     {"max_engine_clk_ccompute", 3000}});
}

std::string gpu_node(uint32_t node) {
  constexpr uint64_t kDoorbellHolds64BitIndex = 2 << 12;
  // Without it and the driver's version 1.13, ROCm 6.4 and 7.2 never close the driver, and so cannot start
  // again.
  constexpr uint64_t kFirmwareSupportsDebugger = 1 << 29;
  constexpr uint32_t kFirstRenderMinor = 128;
  const uint32_t gpu = node - 1;
  return properties({{"cpu_cores_count", 0},
                     {"simd_count", kComputeUnits * 4},
                     {"mem_banks_count", 1},
                     {"caches_count", 2},
                     {"io_links_count", 1},
                     {"simd_id_base", first_simd_id(node)},
                     {"max_waves_per_simd", 8},
                     {"lds_size_in_kb", 64},
                     {"num_gws", 64},
                     {"wave_front_size", kWaveSize},
                     {"array_count", kShaderEngines},
                     {"simd_arrays_per_engine", 1},
                     {"cu_per_simd_array", kComputeUnits / kShaderEngines},
                     {"simd_per_cu", 4},
                     {"max_slots_scratch_cu", 32},
                     {"gfx_target_version", 90010},
                     {"vendor_id", 0x1002},
                     {"device_id", 0x740f},
                     {"location_id", node << 8},
                     {"domain", 0},
                     {"drm_render_minor", kFirstRenderMinor + gpu},
                     {"num_sdma_engines", 2},
                     {"num_sdma_xgmi_engines", 0},
                     {"num_sdma_queues_per_engine", 8},
                     {"num_cp_queues", 24},
                     {"max_engine_clk_fcompute", 1700},
                     {"fw_version", 78},
                     {"sdma_fw_version", 8},
                     {"capability", kDoorbellHolds64BitIndex | kFirmwareSupportsDebugger},
                     {"unique_id", 0x51d0000 + gpu},
                     {"num_xcc", 1}});
}

std::string memory_bank(uint32_t node) {
  enum Heap { kHost, kVisibleVram, kHiddenVram };
  const bool is_gpu = node != 0;
  const Heap vram = settings().has_large_bar ? kVisibleVram : kHiddenVram;
  const uint64_t host_bytes = system_value(_SC_PHYS_PAGES) * system_value(_SC_PAGESIZE);
  return properties({{"heap_type", is_gpu ? vram : kHost},
                     {"size_in_bytes", is_gpu ? kVramBytes : host_bytes},
                     {"flags", 0},
                     {"width", is_gpu ? 4096 : 64},
                     {"mem_clk_max", 1600}});
}

std::string data_cache(uint32_t node, uint32_t index) {
  constexpr uint64_t kDataCacheOfComputeUnit = 9;
  return properties({{"processor_id_low", first_simd_id(node)},
                     {"level", index + 1},
                     {"size", index == 0 ? 16 : 8192},
                     {"cache_line_size", 64},
                     {"type", kDataCacheOfComputeUnit}});
}

// Every link runs between the CPU and a GPU.
std::string io_link(uint32_t node, uint32_t index) {
  constexpr uint64_t kPciExpress = 2;
  return properties({{"type", kPciExpress},
                     {"node_from", node},
                     {"node_to", node == 0 ? index + 1 : 0},
                     {"weight", 20},
                     {"max_bandwidth", 32000},
                     {"flags", 1}});
}

// Takes "<folder><number>/" off the front of `path`, if it is there, and returns the number.
std::optional<uint32_t> enter_folder(std::string_view& path, std::string_view folder) {
  if (!path.starts_with(folder)) return {};
  uint32_t number = 0;
  const auto [rest, error] = std::from_chars(path.begin() + folder.size(), path.end(), number);
  if (error != std::errc{} || rest == path.end() || *rest != '/') return {};
  path = {rest + 1, path.end()};
  return number;
}

std::optional<std::string> node_file(uint32_t node, std::string_view path) {
  if (path == "gpu_id") return std::to_string(node == 0 ? 0 : kFirstGpuId + node - 1) + '\n';
  if (path == "properties") return node == 0 ? cpu_node() : gpu_node(node);
  if (enter_folder(path, "mem_banks/")) return memory_bank(node);
  if (const auto index = enter_folder(path, "caches/")) return data_cache(node, *index);
  if (const auto index = enter_folder(path, "io_links/")) return io_link(node, *index);
  return {};
}

}  // namespace

std::optional<std::string> topology_file(std::string_view path) {
  if (path == "generation_id") return "1\n";
  if (path == "system_properties") return properties({{"platform_oem", 0}, {"platform_id", 0}});
  const auto node = enter_folder(path, "nodes/");
  if (!node || *node > settings().gpus) return {};
  return node_file(*node, path);
}

}  // namespace amdsim

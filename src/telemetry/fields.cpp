#include "telemetry/fields.h"

#include <fmt/core.h>

#include <array>
#include <map>
#include <stdexcept>

#include "base/words.h"
#include "gputap/telemetry.h"

namespace gputap::telemetry {
namespace {

using enum Field::Kind;

constexpr double kPercent = 0.01;

// Scripts and dashboards rely on these names.
constexpr auto kFields = std::to_array<Field>({
    {GPUTAP_FIELD_GPU_COUNT, "gpus", "", 1, "GPUs of the host", "GPU_COUNT", "GPU_COUNT"},
    {GPUTAP_FIELD_NAME, "name", "", 1, "The model", "DEV_NAME", "DEV_NAME", kText},
    {GPUTAP_FIELD_CLOCK, "clock", "hertz", 1, "Clock of the compute units", "GPU_CLOCK", "GPU_CLOCK"},
    {GPUTAP_FIELD_MEMORY_CLOCK, "memory_clock", "hertz", 1, "Clock of the memory", "MEM_CLOCK", "MEM_CLOCK"},
    {GPUTAP_FIELD_MEMORY_TEMPERATURE, "memory_temperature", "celsius", 1e-3, "Temperature of the memory",
     "MEMORY_TEMP", "MEMORY_TEMP"},
    {GPUTAP_FIELD_TEMPERATURE, "temperature", "celsius", 1e-3, "Temperature of the chip", "GPU_TEMP",
     "GPU_TEMP"},
    {GPUTAP_FIELD_POWER, "power", "watts", 1e-6, "Power drawn", "POWER_USAGE", "POWER_USAGE"},
    {GPUTAP_FIELD_PCIE_SENT, "pcie_sent", "bytes_per_second", 1, "Traffic from the GPU over PCIe", "PCIE_TX",
     "PCIE_TX"},
    {GPUTAP_FIELD_PCIE_RECEIVED, "pcie_received", "bytes_per_second", 1, "Traffic to the GPU over PCIe",
     "PCIE_RX", "PCIE_RX"},
    {GPUTAP_FIELD_UTILIZATION, "utilization", "ratio", kPercent, "Share of the time that any work ran",
     "GPU_UTIL", "GPU_UTIL"},
    {GPUTAP_FIELD_MEMORY_USED, "memory_used", "bytes", 1, "Memory in use", "GPU_MEMORY_USAGE",
     "GPU_MEMORY_USAGE"},
    {GPUTAP_FIELD_MEMORY_TOTAL, "memory_total", "bytes", 1, "Memory installed", "GPU_MEMORY_TOTAL",
     "GPU_MEMORY_TOTAL"},
    {GPUTAP_FIELD_MEMORY_ACTIVITY, "memory_activity", "ratio", kPercent,
     "Share of the time that the memory was busy", "GPU_MEMORY_ACTIVITY", "GPU_MEM_UTIL"},
    {GPUTAP_FIELD_ECC_CORRECTED, "ecc_corrected", "", 1, "Memory errors that were corrected",
     "ECC_CORRECT_TOTAL", "ECC_CORRECT", kCounter},
    {GPUTAP_FIELD_ECC_UNCORRECTED, "ecc_uncorrected", "", 1, "Memory errors that could not be corrected",
     "ECC_UNCORRECT_TOTAL", "ECC_UNCORRECT", kCounter},
    {GPUTAP_FIELD_LINK_RECEIVED, "link_received", "bytes", 1024, "Received over NVLink or XGMI",
     "XGMI_TOTAL_READ_KB", "XGMI_TOTAL_READ", kCounter},
    {GPUTAP_FIELD_LINK_SENT, "link_sent", "bytes", 1024, "Sent over NVLink or XGMI", "XGMI_TOTAL_WRITE_KB",
     "XGMI_TOTAL_WRITE", kCounter},
    {GPUTAP_FIELD_OCCUPANCY, "occupancy", "ratio", kPercent, "Share of the wave slots that were filled",
     "PROF_OCCUPANCY_PERCENT", "OCCUPANCY_PERCENT"},
    {GPUTAP_FIELD_ACTIVE_CYCLES, "active_cycles", "per_second", 100, "Cycles with work", "PROF_ACTIVE_CYCLES",
     "ACTIVE_CYCLES"},
    {GPUTAP_FIELD_WAVES, "waves", "per_second", 100, "Waves launched", "PROF_ACTIVE_WAVES", "ACTIVE_WAVES"},
    {GPUTAP_FIELD_ELAPSED_CYCLES, "elapsed_cycles", "per_second", 100, "Cycles in all", "PROF_ELAPSED_CYCLES",
     "ELAPSED_CYCLES"},
    {GPUTAP_FIELD_TENSOR_ACTIVE, "tensor_active", "ratio", kPercent,
     "Share of the time that the matrix units were busy", "PROF_TENSOR_ACTIVE_PERCENT", "TENSOR_PERCENT"},
    {GPUTAP_FIELD_ENGINE_ACTIVE, "engine_active", "ratio", 1, "Share of the cycles with work",
     "PROF_GPU_UTIL_PERCENT", "GPU_UTIL_PERCENT"},
    {GPUTAP_FIELD_MEMORY_READ, "memory_read", "bytes_per_second", 1024e3, "Read from the memory",
     "PROF_EVAL_MEM_R_BW", "MEM_R_BW"},
    {GPUTAP_FIELD_MEMORY_WRITTEN, "memory_written", "bytes_per_second", 1024e3, "Written to the memory",
     "PROF_EVAL_MEM_W_BW", "MEM_W_BW"},
    {GPUTAP_FIELD_OPERATIONS_16, "fp16_operations", "per_second", 1e3, "16-bit operations",
     "PROF_EVAL_FLOPS_16", "FLOPS_16"},
    {GPUTAP_FIELD_OPERATIONS_32, "fp32_operations", "per_second", 1e3, "32-bit operations",
     "PROF_EVAL_FLOPS_32", "FLOPS_32"},
    {GPUTAP_FIELD_OPERATIONS_64, "fp64_operations", "per_second", 1e3, "64-bit operations",
     "PROF_EVAL_FLOPS_64", "FLOPS_64"},
    {GPUTAP_FIELD_UUID, "uuid", "", 1, "The GPU's lasting identity", "", "", kText},
    {GPUTAP_FIELD_PCI_ADDRESS, "pci_address", "", 1, "Its place on the bus", "", "", kText},
    {GPUTAP_FIELD_VENDOR, "vendor", "", 1, "Its maker", "", "", kText},
    {GPUTAP_FIELD_POWER_LIMIT, "power_limit", "watts", 1e-6, "Power at which it throttles"},
    {GPUTAP_FIELD_ENERGY, "energy", "joules", 1e-6, "Energy drawn", "", "", kCounter},
    {GPUTAP_FIELD_THROTTLED, "throttled", "ratio", 1, "Slowed down, for any of the next three causes"},
    {GPUTAP_FIELD_THROTTLED_POWER, "throttled_power", "ratio", 1, "Slowed down to keep to its power limit"},
    {GPUTAP_FIELD_THROTTLED_THERMAL, "throttled_thermal", "ratio", 1, "Slowed down by heat"},
    {GPUTAP_FIELD_THROTTLED_HARDWARE, "throttled_hardware", "ratio", 1, "Slowed down by an emergency signal"},
    {GPUTAP_FIELD_FAULTS, "faults", "", 1, "Xid faults since watching began", "", "", kCounter},
    {GPUTAP_FIELD_XID_FAULTS, "xid_faults", "", 1, "Xid faults by their number", "", "", kCounter, "xid"},
    {GPUTAP_FIELD_PROCESS_MEMORY, "process_memory", "bytes", 1, "Memory that a process holds", "", "", kGauge,
     "pid"},
    {GPUTAP_FIELD_PROCESS_UTILIZATION, "process_utilization", "ratio", kPercent,
     "Share of the time that a process's work ran", "", "", kGauge, "pid"},
    {GPUTAP_FIELD_SM_ACTIVE, "sm_active", "ratio", kPercent, "Share of the compute units that had a wave"},
    {GPUTAP_FIELD_DRAM_ACTIVE, "dram_active", "ratio", kPercent,
     "Share of the memory's bandwidth that was used"},
    {GPUTAP_FIELD_FP16_ACTIVE, "fp16_active", "ratio", kPercent,
     "Share of the time that the FP16 pipes were busy"},
    {GPUTAP_FIELD_FP32_ACTIVE, "fp32_active", "ratio", kPercent,
     "Share of the time that the FP32 pipes were busy"},
    {GPUTAP_FIELD_FP64_ACTIVE, "fp64_active", "ratio", kPercent,
     "Share of the time that the FP64 pipes were busy"},
    {GPUTAP_FIELD_HOST_CPU, "host_cpu", "ratio", kPercent, "Share of all cores' time that was used"},
    {GPUTAP_FIELD_HOST_MEMORY_USED, "host_memory_used", "bytes", 1,
     "The host's memory that is not available"},
    {GPUTAP_FIELD_HOST_MEMORY_TOTAL, "host_memory_total", "bytes", 1, "The host's memory"},
});

uint32_t id_named(std::string_view word) {
  if (const std::optional<uint32_t> id = whole_number<uint32_t>(word)) return *id;
  for (const Field& field : kFields) {
    if (equal_but_for_case(word, field.name) || equal_but_for_case(word, field.metric()) ||
        equal_but_for_case(word, field.rdc_label) ||
        (!field.rdc_name.empty() && equal_but_for_case(word, "RDC_FI_" + std::string(field.rdc_name))))
      return field.id;
  }
  throw std::invalid_argument(
      fmt::format("there is no field \"{:.60}\"; `gputap monitor -l` lists them", word));
}

}  // namespace

bool Field::is_of_host() const { return id == GPUTAP_FIELD_GPU_COUNT || name.starts_with("host_"); }

bool Field::comes_from_counters() const {
  return id >= GPUTAP_FIELD_OCCUPANCY && id <= GPUTAP_FIELD_OPERATIONS_64;
}

std::string Field::metric() const {
  return fmt::format("gputap_{}{}{}{}{}", is_of_host() ? "" : "gpu_", name, unit.empty() ? "" : "_", unit,
                     kind == kCounter ? "_total" : "");
}

std::span<const Field> known_fields() { return kFields; }

const Field& field_of(uint32_t id) {
  if (const auto* known = std::ranges::find(kFields, id, &Field::id); known != kFields.end()) return *known;
  static std::map<uint32_t, std::pair<std::string, Field>> others;
  auto& [name, field] = others[id];
  if (name.empty()) {
    name = "field_" + std::to_string(id);
    field = {id, name, "", 1, "A module's own field"};
  }
  return field;
}

std::vector<uint32_t> parse_fields(std::string_view list) {
  constexpr size_t kMaxNamed = 512;
  const std::vector<std::string_view> words = split(list, ",; \t\r\n");
  if (words.empty() || words.size() > kMaxNamed)
    throw std::invalid_argument("name from 1 to 512 fields; `gputap monitor -l` lists them");
  std::vector<uint32_t> ids;
  for (const std::string_view word : words) {
    const uint32_t id = equal_but_for_case(word, "all") ? kAllFields : id_named(word);
    if (std::ranges::count(ids, id) == 0) ids.push_back(id);
  }
  return ids;
}

}  // namespace gputap::telemetry

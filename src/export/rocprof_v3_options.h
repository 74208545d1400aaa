// What rocprofv3's flags change in its files.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gputap::formats {

class KernelRenames;

// In the order of rocprofv3's summaries.
enum class V3Domain : uint8_t { kHsa, kHip, kMarker, kKernel, kCopy, kAllocation };

struct V3DomainNames {
  std::string_view name;
  std::string_view trace_file;
  std::string_view statistics_file;
  // Its list in JSON.
  std::string_view records;
  // Of one of rocprofv3's own records.
  uint32_t record_bytes = 0;
};

inline constexpr auto kV3Domains = std::to_array<V3DomainNames>({
    {"HSA_API", "hsa_api_trace", "hsa_api_stats", "hsa_api", 64},
    {"HIP_API", "hip_api_trace", "hip_api_stats", "hip_api", 64},
    {"MARKER_API", "marker_api_trace", "marker_api_stats", "marker_api", 64},
    {"KERNEL_DISPATCH", "kernel_trace", "kernel_stats", "kernel_dispatch", 184},
    {"MEMORY_COPY", "memory_copy_trace", "memory_copy_stats", "memory_copy", 96},
    {"MEMORY_ALLOCATION", "memory_allocation_trace", "memory_allocation_stats", "memory_allocation", 80},
});

inline const V3DomainNames& names_in(V3Domain domain) { return kV3Domains.at(static_cast<size_t>(domain)); }

// Such as HSA_AMD_EXT_API. The calls of runtimes other than HSA count as HIP's.
inline std::string_view v3_kind_of_call(std::string_view name) {
  return name.starts_with("hsa_amd_") ? "HSA_AMD_EXT_API"
         : name.starts_with("hsa_")   ? "HSA_CORE_API"
         : name.starts_with("__hip")  ? "HIP_COMPILER_API"
                                      : "HIP_RUNTIME_API";
}

struct V3Summaries {
  bool is_any_wanted() const { return has_whole || has_each_domain || !groups.empty(); }

  bool has_whole = false;
  bool has_each_domain = false;
  std::vector<std::vector<V3Domain>> groups;
  std::string unit = "nsec";
  // "stdout", "stderr", or the kind of a file.
  std::string output = "stderr";
};

struct V3Options {
  // Without it, kernels are there only for their counters.
  bool has_kernel_trace = true;
  // "GPU 0" for "Agent 2".
  bool numbers_agents_by_type = false;
  const KernelRenames* renames = nullptr;
  V3Summaries summaries;
  // A JSON object.
  std::string config = "{}";
  // A trace does not say.
  uint32_t host_cores = 0;
};

}  // namespace gputap::formats

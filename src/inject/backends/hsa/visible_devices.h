// Which of the runtime's GPUs HIP shows, and in what order. ROCR_VISIBLE_DEVICES has been applied before.
#pragma once

#include <algorithm>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "base/system.h"

namespace gputap::hsa {

inline std::string_view hip_device_list() {
  const std::string_view own = environment_value("HIP_VISIBLE_DEVICES");
  return own.empty() ? environment_value("CUDA_VISIBLE_DEVICES") : own;
}

// As HIP reads the list: numbers or parts of UUIDs, up to the first entry that names no GPU. Empty means all.
inline std::vector<size_t> visible_devices(std::string_view list, const std::vector<std::string>& uuids) {
  std::vector<size_t> visible(list.empty() ? uuids.size() : 0);
  std::iota(visible.begin(), visible.end(), 0);
  while (!list.empty()) {
    const std::string_view entry = list.substr(0, list.find(','));
    list.remove_prefix(std::min(entry.size() + 1, list.size()));
    const auto is_named = [&](size_t gpu) {
      return entry == std::to_string(gpu) || (entry.starts_with("GPU-") && uuids[gpu].starts_with(entry));
    };
    size_t gpu = 0;
    while (gpu < uuids.size() && !is_named(gpu)) ++gpu;
    if (gpu == uuids.size()) break;
    if (std::find(visible.begin(), visible.end(), gpu) == visible.end()) visible.push_back(gpu);
  }
  return visible;
}

}  // namespace gputap::hsa

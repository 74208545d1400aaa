#pragma once

#include <link.h>

#include <filesystem>
#include <vector>

#include "base/system.h"

namespace gputap::counters {

// Where ROCm may be, best first: around a library of it that is loaded, at ROCM_PATH, and in its usual place.
inline std::vector<std::filesystem::path> rocm_folders() {
  using Folders = std::vector<std::filesystem::path>;
  Folders folders;
  const auto look_at = [](dl_phdr_info* library, size_t /*size*/, void* found) {
    const std::filesystem::path path = library->dlpi_name;
    if (const std::string name = path.filename();
        name.starts_with("librocprofiler64.so") || name.starts_with("libhsa-runtime64.so"))
      static_cast<Folders*>(found)->push_back(path.parent_path() / "..");
    return 0;
  };
  dl_iterate_phdr(look_at, &folders);
  if (const std::string_view rocm = environment_value("ROCM_PATH"); !rocm.empty()) folders.emplace_back(rocm);
  folders.emplace_back("/opt/rocm");
  return folders;
}

}  // namespace gputap::counters

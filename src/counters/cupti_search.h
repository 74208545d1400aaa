#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace gputap::counters {

// For the probe, which must find the libcupti that the user's command would.
inline constexpr const char* kProgramVariable = "GPUTAP_PROGRAM";

// Opens the best libcupti for `program`, which has `loaded` those libraries. Throws UsageError.
void* open_best_cupti(const std::filesystem::path& program, std::span<const std::string> loaded,
                      std::optional<int> driver_version);

// Where one may be, best first.
std::vector<std::filesystem::path> cuda_toolkits();

// Compute Sanitizer's library. Throws UsageError.
void* open_sanitizer();

}  // namespace gputap::counters

// What an earlier run or export left where new files go: how to find it, and how to put it out of the way.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gputap::formats {

// In a pattern, these stand for a number and for any part of a file's name. No user types them.
inline constexpr std::string_view kAnyNumber = "\x01";
inline constexpr std::string_view kAnyText = "\x02";

bool matches(const std::string& pattern, const std::filesystem::path& file);
// Regular files only.
std::vector<std::filesystem::path> files_matching(const std::string& pattern);

// Whether it is one of them, by whatever name or link.
bool is_among(const std::filesystem::path& file, std::span<const std::filesystem::path> files);

enum class Origin : uint8_t {
  // No file, or an empty one, as mktemp makes.
  kNothing,
  kOwnExport,
  // A trace, or a file in the format of rocprof or torch.profiler.
  kProfiler,
  kUnknown,
};
Origin origin_of(const std::filesystem::path& file);

// Moves them into a new folder under `root`'s kEarlierFolder, as they lay under `root`. Gives what to tell
// the user, or nothing where there were none.
std::string set_aside(std::span<const std::filesystem::path> files, const std::filesystem::path& root);

}  // namespace gputap::formats

// The small files of /proc and /sys. All of these throw Absence.
#pragma once

#include "base/whole_file.h"
#include "base/words.h"
#include "telemetry/modules/module.h"

namespace gputap::modules {

// Its first 4 KiB, which is all that a file of sysfs has.
inline std::string kernel_file(const std::string& path) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes(4096, '\0');
  const ssize_t size = file ? ::read(file.get(), bytes.data(), bytes.size()) : -1;
  if (size < 0) {
    // amdgpu has files for sensors that a chip lacks, and fails to read them.
    const bool is_lacking = errno == ENOENT || errno == EOPNOTSUPP || errno == ENODATA;
    const std::string why = error_text();
    throw Absence(is_lacking ? GPUTAP_MODULE_NOT_SUPPORTED : GPUTAP_MODULE_DEVICE_ERROR, path + ": " + why);
  }
  bytes.resize(static_cast<size_t>(size));
  return bytes;
}

inline int64_t number_in_file(const std::string& path) {
  const std::optional<int64_t> number = whole_number<int64_t>(trimmed(kernel_file(path)));
  if (!number) throw Absence(GPUTAP_MODULE_DEVICE_ERROR, path + " holds no number");
  return *number;
}

// For files with a key and its number on each line.
inline int64_t number_after(std::string_view key, std::string_view text) {
  const std::vector<std::string_view> words = split(text, " \t\n:");
  const auto found = std::ranges::find(words, key);
  const auto number = words.end() - found > 1 ? whole_number<int64_t>(found[1]) : std::nullopt;
  if (!number) throw Absence(GPUTAP_MODULE_DEVICE_ERROR, "the kernel gives no " + std::string(key));
  return *number;
}

}  // namespace gputap::modules

// pread and pwrite, for more than one call of them moves.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "base/system.h"
#include "base/unique_fd.h"

namespace gputap {

inline bool write_at(int file, uint64_t offset, std::string_view bytes) {
  for (ssize_t done = 0; !bytes.empty(); offset += static_cast<uint64_t>(done)) {
    done = pwrite(file, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (done <= 0) return false;
    bytes.remove_prefix(static_cast<size_t>(done));
  }
  return true;
}

// Shorter where the file ends or fails.
inline std::string read_at(int file, uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  size_t used = 0;
  for (ssize_t done = 0;
       (done = pread(file, bytes.data() + used, size - used, static_cast<off_t>(offset + used))) > 0;)
    used += static_cast<size_t>(done);
  bytes.resize(used);
  return bytes;
}

// It has no name. Throws.
inline UniqueFd temporary_file() {
  std::string path = std::filesystem::temp_directory_path() / "gputap-XXXXXX";
  UniqueFd file(mkostemp(path.data(), O_CLOEXEC));
  if (!file)
    throw_errno("cannot make a temporary file in " + std::filesystem::temp_directory_path().string());
  unlink(path.c_str());
  return file;
}

}  // namespace gputap

// Keeps a file that is made from others, or takes the place of one, no more readable than those.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>

#include "base/unique_fd.h"

namespace gputap::store {

// At first it allows whatever the umask does.
class FileAccess {
 public:
  // Allows only those who can read `source`, and reach it through the folders that do not also hold
  // `derived`. A source that is not there changes nothing.
  void limit_to(const std::filesystem::path& source, const std::filesystem::path& derived);

  // The file must not exist. Both leave the cause of a failure in errno.
  UniqueFd create_file(const std::filesystem::path& path, int flags) const;
  bool create_folder(const std::filesystem::path& path) const;
  // For files that other code creates.
  mode_t as_umask() const;

 private:
  void limit_by(const std::filesystem::path& path, mode_t needed);
  mode_t mode_for_any_group() const;
  void admit_group(int file, mode_t mode) const;

  mode_t mode_ = 0777;
  // Where not everyone may read, the only group that may.
  std::optional<gid_t> group_;
};

}  // namespace gputap::store

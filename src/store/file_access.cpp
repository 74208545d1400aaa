#include "store/file_access.h"

#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>

namespace gputap::store {
namespace {

// It can be read only by setting it.
mode_t current_umask() {
  const mode_t mask = umask(0777);
  umask(mask);
  return mask;
}

std::filesystem::path resolved(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
}

}  // namespace

// `needed` is the bit for others.
void FileAccess::limit_by(const std::filesystem::path& path, mode_t needed) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return;
  const bool admits_group = (status.st_mode & needed << 3) != 0;
  if (!admits_group) mode_ &= ~mode_t{S_IRWXG};
  if ((status.st_mode & needed) != 0) return;
  mode_ &= ~mode_t{S_IRWXO};
  // With an access list, the group's bits are only the most that any entry of it gets.
  const bool has_list = getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
  if (has_list || group_.value_or(status.st_gid) != status.st_gid) mode_ &= ~mode_t{S_IRWXG};
  group_ = status.st_gid;
}

void FileAccess::limit_to(const std::filesystem::path& source, const std::filesystem::path& derived) {
  const std::filesystem::path from = resolved(source);
  const std::filesystem::path to = resolved(derived);
  limit_by(from, S_IROTH);
  const auto holds_derived = [&](const std::filesystem::path& folder) {
    return std::mismatch(folder.begin(), folder.end(), to.begin(), to.end()).first == folder.end();
  };
  for (auto folder = from.parent_path(); folder.has_relative_path() && !holds_derived(folder);
       folder = folder.parent_path())
    limit_by(folder, S_IXOTH);
}

mode_t FileAccess::mode_for_any_group() const { return group_ ? mode_ & ~mode_t{S_IRWXG} : mode_; }

// A new file can belong to another group than its source, so the group's bits come only after the group.
void FileAccess::admit_group(int file, mode_t mode) const {
  struct stat status {};
  if (!group_ || (mode_ & S_IRWXG) == 0 || fstat(file, &status) != 0) return;
  if (status.st_gid == *group_ || fchown(file, static_cast<uid_t>(-1), *group_) == 0)
    fchmod(file, (mode & mode_ & ~current_umask()) | (status.st_mode & S_ISGID));
}

UniqueFd FileAccess::create_file(const std::filesystem::path& path, int flags) const {
  UniqueFd file(open(path.c_str(), flags | O_CREAT | O_EXCL | O_CLOEXEC, 0666 & mode_for_any_group()));
  if (file) admit_group(file.get(), 0666);
  return file;
}

bool FileAccess::create_folder(const std::filesystem::path& path) const {
  if (mkdir(path.c_str(), mode_for_any_group()) != 0) return false;
  admit_group(UniqueFd(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)).get(), 0777);
  return true;
}

mode_t FileAccess::as_umask() const { return current_umask() | (0777 & ~mode_for_any_group()); }

}  // namespace gputap::store

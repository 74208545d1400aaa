#include "record/hidden_file.h"

#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <vector>

#include "base/system.h"

namespace gputap::record {

std::filesystem::path hidden_beside(const std::filesystem::path& trace, const char* ending) {
  return trace.parent_path() / ("." + trace.filename().string() + ending);
}

UniqueFd create_hidden_file(const std::filesystem::path& path) {
  unlink(path.c_str());
  UniqueFd file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IWUSR));
  if (!file) throw_errno("cannot create " + path.string());
  return file;
}

void copy_access(int trace, int file) {
  constexpr const char* kAccessList = "system.posix_acl_access";
  struct stat status {};
  if (fstat(trace, &status) != 0) throw_errno("cannot find out who may read the trace");
  std::vector<char> list(XATTR_SIZE_MAX);
  const ssize_t size = fgetxattr(trace, kAccessList, list.data(), list.size());
  // The folder may have given it one.
  fremovexattr(file, kAccessList);
  const bool has_group = fchown(file, status.st_uid, status.st_gid) == 0 ||
                         fchown(file, static_cast<uid_t>(-1), status.st_gid) == 0;
  const bool is_same = has_group && (size <= 0 || fsetxattr(file, kAccessList, list.data(),
                                                            static_cast<size_t>(size), 0) == 0);
  fchmod(file, status.st_mode & (is_same ? ACCESSPERMS : S_IRWXU));
}

}  // namespace gputap::record

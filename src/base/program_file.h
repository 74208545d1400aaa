// Whether the dynamic linker will preload a library into a program. Safe after vfork.
#pragma once

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include <array>
#include <charconv>
#include <climits>
#include <cstring>
#include <span>
#include <string_view>

#include "base/unique_fd.h"

namespace gputap {

enum class Linking : char {
  // Also where the file cannot be read.
  kOrdinary = 'd',
  kStatic = 's',
  kPrivileged = 'p',
  kOtherArchitecture = 'a',
  // Its C library may be one that gputap's libraries cannot run on, such as musl.
  kOtherLoader = 'l',
};

using PathBuffer = std::array<char, PATH_MAX>;

// The file that execvp would run, or `name` where there is none.
inline const char* search_path(const char* name, const char* folders, PathBuffer& found) {
  const size_t size = std::strlen(name);
  if (std::strchr(name, '/') != nullptr) return name;
  for (std::string_view rest = folders != nullptr ? folders : "/bin:/usr/bin"; !rest.empty();) {
    std::string_view folder = rest.substr(0, rest.find(':'));
    rest.remove_prefix(std::min(rest.size(), folder.size() + 1));
    if (folder.empty()) folder = ".";
    if (folder.size() + size + 2 > found.size()) continue;
    found[folder.copy(found.data(), folder.size())] = '/';
    std::memcpy(&found[folder.size() + 1], name, size + 1);
    if (access(found.data(), X_OK) == 0) return found.data();
  }
  return name;
}

inline std::array<char, 32> path_of_descriptor(int file) {
  std::array<char, 32> path{"/proc/self/fd/"};
  std::to_chars(path.data() + std::strlen(path.data()), &path.back(), file);
  return path;
}

class ProgramFile {
 public:
  // Of a script, its interpreter.
  ProgramFile(int folder, const char* path) {
    constexpr int kMaxInterpreters = 4;
    for (int depth = 0; depth <= kMaxInterpreters; ++depth) {
      file_ = {};
      if (fstatat(folder, path, &status_, 0) != 0 || !S_ISREG(status_.st_mode) ||
          faccessat(folder, path, X_OK, 0) != 0)
        return;
      file_ = UniqueFd(openat(folder, path, O_RDONLY | O_CLOEXEC));
      start_ = {};
      if (pread(file_.get(), start_.data(), start_.size() - 1, 0) < 2 ||
          std::strncmp(start_.data(), "#!", 2) != 0)
        return;
      char* interpreter = &start_[2] + std::strspn(&start_[2], " \t");
      interpreter[std::strcspn(interpreter, " \t\n")] = '\0';
      path = interpreter;
      folder = AT_FDCWD;
    }
  }

  Linking linking() const {
    ElfW(Ehdr) header{};
    std::memcpy(&header, start_.data(), sizeof header);
    if (!file_ || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return Linking::kOrdinary;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds addresses as integers
    const auto* loader = reinterpret_cast<const ElfW(Ehdr)*>(getauxval(AT_BASE));
    if (header.e_ident[EI_CLASS] != ELFCLASS64 ||
        (loader != nullptr && header.e_machine != loader->e_machine))
      return Linking::kOtherArchitecture;
    if (gains_privilege()) return Linking::kPrivileged;
    for (size_t index = 0; index < header.e_phnum; ++index) {
      ElfW(Phdr) segment{};
      if (!read(&segment, sizeof segment, header.e_phoff + index * sizeof segment)) return Linking::kOrdinary;
      if (segment.p_type == PT_INTERP)
        return is_own_loader(segment) ? Linking::kOrdinary : Linking::kOtherLoader;
    }
    return Linking::kStatic;
  }

  // Without links. Empty where /proc does not tell.
  std::string_view real_path(PathBuffer& buffer) const {
    const ssize_t size = readlink(path_of_descriptor(file_.get()).data(), buffer.data(), buffer.size());
    return {buffer.data(), size > 0 ? static_cast<size_t>(size) : 0};
  }

 private:
  bool read(void* into, size_t size, uint64_t offset) const {
    return pread(file_.get(), into, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
  }

  bool gains_privilege() const {
    if (geteuid() != getuid() || getegid() != getgid()) return true;
    const bool asks = ((status_.st_mode & S_ISUID) != 0 && status_.st_uid != getuid()) ||
                      ((status_.st_mode & S_ISGID) != 0 && status_.st_gid != getgid()) ||
                      (getuid() != 0 && fgetxattr(file_.get(), "security.capability", nullptr, 0) > 0);
    struct statvfs mount {};
    return asks && prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1 &&
           (fstatvfs(file_.get(), &mount) != 0 || (mount.f_flag & ST_NOSUID) == 0);
  }

  bool is_own_loader(const ElfW(Phdr) & named) const {
    std::array<char, 256> name{};
    if (named.p_filesz >= name.size() || !read(name.data(), named.p_filesz, named.p_offset)) return false;
    const uintptr_t headers = getauxval(AT_PHDR);
    uintptr_t base = 0;
    // NOLINTBEGIN(performance-no-int-to-ptr)
    for (const auto& segment : std::span(reinterpret_cast<const ElfW(Phdr)*>(headers), getauxval(AT_PHNUM))) {
      if (segment.p_type == PT_PHDR) base = headers - segment.p_vaddr;
      if (segment.p_type == PT_INTERP)
        return is_same_file(reinterpret_cast<const char*>(base + segment.p_vaddr), name.data());
    }
    // NOLINTEND(performance-no-int-to-ptr)
    return true;
  }

  static bool is_same_file(const char* one, const char* other) {
    struct stat first {};
    struct stat second {};
    return std::strcmp(one, other) == 0 || (stat(one, &first) == 0 && stat(other, &second) == 0 &&
                                            first.st_dev == second.st_dev && first.st_ino == second.st_ino);
  }

  UniqueFd file_;
  struct stat status_ {};
  // As much as the kernel reads of a script's first line.
  std::array<char, 257> start_{};
};

}  // namespace gputap

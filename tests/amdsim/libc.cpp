// The functions of libc through which the ROCm thunk reaches the driver. Calls that concern the AMD GPU are
// answered here, and the rest are passed on.

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <optional>
#include <string>
#include <string_view>

#include "amdsim/device.h"
#include "amdsim/device_file.h"
#include "amdsim/ioctls.h"
#include "amdsim/topology.h"

namespace {

template <class Function>
Function* next_definition(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

bool is_device_path(std::string_view path) {
  return path == "/dev/kfd" || path.starts_with("/dev/dri/renderD");
}

std::optional<std::string_view> below_topology(std::string_view path) {
  for (const std::string_view root :
       {"/sys/devices/virtual/kfd/kfd/topology/", "/sys/class/kfd/kfd/topology/"})
    if (path.starts_with(root)) return path.substr(root.size());
  return {};
}

FILE* open_text(const std::optional<std::string>& text) {
  if (!text) {
    errno = ENOENT;
    return nullptr;
  }
  FILE* file = fmemopen(nullptr, text->size() + 1, "w+");
  if (file == nullptr) return nullptr;
  std::fputs(text->c_str(), file);
  std::rewind(file);
  return file;
}

// The thunk lists just one directory, "nodes", and only to count its entries.
struct NodeListing {
  DIR* handle() { return reinterpret_cast<DIR*>(this); }

  uint32_t next_node;
  dirent entry;
};
thread_local NodeListing listing;

}  // namespace

extern "C" {

int open(const char* path, int flags, ...) {
  static const auto next = next_definition<int(const char*, int, ...)>("open");
  if (is_device_path(path)) return amdsim::open_device_file();
  if (amdsim::settings().machine != nullptr && std::string_view(path) == "/sys/class/kfd")
    path = amdsim::settings().machine;
  va_list arguments;
  va_start(arguments, flags);
  const bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
  const mode_t mode = has_mode ? va_arg(arguments, mode_t) : 0;
  va_end(arguments);
  return next(path, flags, mode);
}

int ioctl(int fd, unsigned long request, ...) noexcept {
  static const auto next = next_definition<int(int, unsigned long, ...)>("ioctl");
  va_list arguments;
  va_start(arguments, request);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE || !amdsim::is_device_file(fd))
    return next(fd, request, argument);
  const int error = amdsim::answer_ioctl(request, argument);
  if (error == 0) return 0;
  errno = error;
  return -1;
}

FILE* fopen(const char* path, const char* mode) {
  static const auto next = next_definition<FILE*(const char*, const char*)>("fopen");
  const std::string_view name = path;
  if (const auto rest = below_topology(name)) return open_text(amdsim::topology_file(*rest));
  // rocminfo looks for the kernel module before it starts the runtime. Old versions run lsmod.
  if (name == "/sys/module/amdgpu/initstate") return open_text("live\n");
  if (name == "/proc/modules") return open_text("amdgpu 4096 0 - Live 0x0\n");
  return next(path, mode);
}

DIR* opendir(const char* path) {
  static const auto next = next_definition<DIR*(const char*)>("opendir");
  if (below_topology(path) != "nodes") return next(path);
  listing.next_node = 0;
  return listing.handle();
}

dirent* readdir(DIR* directory) {
  static const auto next = next_definition<dirent*(DIR*)>("readdir");
  if (directory != listing.handle()) return next(directory);
  if (listing.next_node > amdsim::settings().gpus) return nullptr;
  std::snprintf(listing.entry.d_name, sizeof listing.entry.d_name, "%u", listing.next_node++);
  listing.entry.d_type = DT_DIR;
  return &listing.entry;
}

int closedir(DIR* directory) {
  static const auto next = next_definition<int(DIR*)>("closedir");
  return directory == listing.handle() ? 0 : next(directory);
}
}

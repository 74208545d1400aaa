#include "amdsim/device_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "amdsim/log.h"

namespace amdsim {
namespace {

struct DeviceFile {
  DeviceFile() {
    if (fd < 0 || ftruncate(fd, kDeviceFileBytes) != 0 || fstat(fd, &identity) != 0)
      fatal("no backing file: %s", std::strerror(errno));
    for (uint32_t gpu = 0; gpu < settings().gpus; ++gpu) {
      doorbells[gpu] = static_cast<uint64_t*>(map(gpu * kDoorbellStride, kDoorbellBytes));
      if (doorbells[gpu] == nullptr) fatal("cannot map doorbells: %s", std::strerror(errno));
    }
  }

  void* map(uint64_t offset, uint64_t bytes) const {
    void* view = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd,
                      static_cast<off_t>(offset));
    return view != MAP_FAILED ? view : nullptr;
  }

  const int fd = memfd_create("amdsim", MFD_CLOEXEC);
  struct stat identity {};
  std::array<uint64_t*, kMaxGpus> doorbells{};
};

}  // namespace

int open_device_file() { return fcntl(immortal<DeviceFile>().fd, F_DUPFD_CLOEXEC, 3); }

bool is_device_file(int fd) {
  const struct stat& identity = immortal<DeviceFile>().identity;
  struct stat status {};
  return fstat(fd, &status) == 0 && status.st_dev == identity.st_dev && status.st_ino == identity.st_ino;
}

void* map_slice(uint64_t offset, uint64_t bytes) { return immortal<DeviceFile>().map(offset, bytes); }

void discard_slice(void* view, uint64_t offset, uint64_t bytes) {
  munmap(view, bytes);
  fallocate(immortal<DeviceFile>().fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(bytes));
}

uint64_t* doorbells_of(uint32_t gpu) { return immortal<DeviceFile>().doorbells[gpu]; }

}  // namespace amdsim

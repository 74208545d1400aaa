// Starts each runtime and lists its devices, under the recorder, for `gputap agents` and `gputap doctor`.
// The back ends describe the devices. What goes wrong is reported as a mark named "TOPIC: REASON".

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>

#include "gputap/roctx.h"

namespace {

constexpr unsigned kTimeLimitSeconds = 60;

void fail(const std::string& reason) { roctxMarkA(reason.c_str()); }

// The global scope comes first, as it would for a linked program.
template <class Function>
Function* find(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

void start_cuda() {
  if (dlopen("libcuda.so.1", RTLD_NOW | RTLD_GLOBAL) == nullptr)
    return fail("cuda: libcuda.so.1 is not installed");
  const int status = find<int(unsigned)>("cuInit")(0);
  if (status == 0) return;
  const char* name = nullptr;
  find<int(int, const char**)>("cuGetErrorName")(status, &name);
  fail("cuda: the driver does not start: " + (name != nullptr ? name : "error " + std::to_string(status)));
}

void start_hsa() {
  const char* rocm = std::getenv("ROCM_PATH");
  const std::string name = "libhsa-runtime64.so.1";
  // ROCm's own installer leaves its folder off the search path.
  const std::array paths{rocm != nullptr ? rocm + ("/lib/" + name) : name, name, "/opt/rocm/lib/" + name};
  if (std::none_of(paths.begin(), paths.end(),
                   [](const std::string& path) { return dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL); }))
    return fail("hsa: " + name + " is not installed");
  if (find<int()>("hsa_init")() != 0) return fail("hsa: the runtime finds no GPU that it may open");
  constexpr uint16_t kAqlProfileExtension = 0x202;
  std::array<void*, 10> table{};
  if (find<int(uint16_t, uint16_t, size_t, void*)>("hsa_system_get_major_extension_table")(
          kAqlProfileExtension, 1, sizeof table, table.data()) != 0)
    fail("counters: the HSA runtime cannot load libhsa-amd-aqlprofile64.so");
}

void start_opencl() {
  if (dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_GLOBAL) == nullptr)
    return fail("opencl: libOpenCL.so.1 is not installed");
  constexpr uint32_t kCapacity = 64;
  constexpr uint64_t kAllDeviceTypes = 0xffffffff;
  std::array<void*, kCapacity> platforms{};
  std::array<void*, kCapacity> devices{};
  uint32_t count = 0;
  find<int(uint32_t, void**, uint32_t*)>("clGetPlatformIDs")(kCapacity, platforms.data(), &count);
  bool has_device = false;
  for (void* platform : std::span(platforms).first(std::min(count, kCapacity))) {
    const auto get_devices = find<int(void*, uint64_t, uint32_t, void**, uint32_t*)>("clGetDeviceIDs");
    has_device =
        get_devices(platform, kAllDeviceTypes, kCapacity, devices.data(), nullptr) == 0 || has_device;
  }
  if (!has_device) fail(count == 0 ? "opencl: no platform is installed" : "opencl: no platform has a device");
}

}  // namespace

int main(int argc, char** argv) {
  // Whatever a driver prints must not end up in `agents --json`.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  alarm(kTimeLimitSeconds);
  start_cuda();
  start_hsa();
  if (argc < 2 || std::string(argv[1]) != "--no-opencl") start_opencl();
  // A driver's exit handler must not shut it down before its devices have been described.
  _exit(0);
}

#include "inject/backends/opencl/backend.h"

#include <algorithm>
#include <span>

#include "inject/backends/opencl/devices.h"
#include "inject/backends/opencl/queue.h"
#include "inject/backends/opencl/runtime.h"
#include "inject/core/agent.h"
#include "inject/core/libraries.h"

namespace gputap::opencl {
namespace {

void describe_all_devices() {
  constexpr cl_uint kCapacity = 64;
  std::array<cl_platform_id, kCapacity> platforms{};
  std::array<cl_device_id, kCapacity> devices{};
  cl_uint count = 0;
  if (target.clGetPlatformIDs(kCapacity, platforms.data(), &count) != CL_SUCCESS) return;
  for (cl_platform_id platform : std::span(platforms).first(std::min(count, kCapacity))) {
    if (target.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, kCapacity, devices.data(), &count) == CL_SUCCESS)
      std::for_each_n(devices.begin(), std::min(count, kCapacity), register_device);
  }
}

// Starts the loader if the program has one, and describes its devices.
void start_loader() {
  const inject::LoadedLibrary library("libOpenCL.");
  if (library.handle() == nullptr) return;
  // The function that the program's own calls reach: the interposer's, where that comes first.
  decltype(&clGetPlatformIDs) get_platforms = nullptr;
  if (!is_attached() && (inject::find_function(RTLD_DEFAULT, "clGetPlatformIDs", get_platforms) ||
                         inject::find_function(library.handle(), "clGetPlatformIDs", get_platforms))) {
    const inject::TemporaryVariable layers("OPENCL_LAYERS", inject::library_path_of(&target), ':');
    cl_uint count = 0;
    if (get_platforms(0, nullptr, &count) != CL_SUCCESS) return;
  }
  if (is_attached()) return describe_all_devices();
  inject::notice(
      "OpenCL is not collected: it had started before gputap_initialize, or its loader has no layers and "
      "libgputap-agent.so is not preloaded");
}

GPUTAP_REGISTER_COLLECTOR(kCollector);

}  // namespace

constexpr inject::Collector kCollector{
    .backend = Backend::kOpenCl, .runs_on_others = true, .start = start_loader, .poll = poll_queues};

}  // namespace gputap::opencl

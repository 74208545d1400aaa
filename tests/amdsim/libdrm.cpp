// Stands in for the few functions of libdrm that the ROCm thunk and runtime call.

#include <libdrm/amdgpu.h>
#include <libdrm/amdgpu_drm.h>
#include <unistd.h>

#include "amdsim/device.h"
#include "amdsim/device_file.h"

// libdrm leaves this type opaque. One serves all GPUs, so that no number of starts uses up descriptors.
struct amdgpu_device {
  int fd = amdsim::open_device_file();
};

extern "C" {

int drmOpenRender(int /*minor*/) { return amdsim::open_device_file(); }

int drmClose(int fd) { return close(fd); }

int amdgpu_device_initialize(int /*fd*/, uint32_t* major, uint32_t* minor, amdgpu_device_handle* device) {
  *major = 3;
  *minor = 49;
  *device = &amdsim::immortal<amdgpu_device>();
  return 0;
}

int amdgpu_device_deinitialize(amdgpu_device_handle /*device*/) { return 0; }

int amdgpu_device_get_fd(amdgpu_device_handle device) { return device->fd; }

const char* amdgpu_get_marketing_name(amdgpu_device_handle /*device*/) { return "Simulated gfx90a"; }

int amdgpu_query_gpu_info(amdgpu_device_handle /*device*/, amdgpu_gpu_info* info) {
  constexpr uint32_t kTicksPerMs = 1'000'000 / amdsim::kNsPerTick;
  *info = {.family_id = AMDGPU_FAMILY_AI, .gpu_counter_freq = kTicksPerMs};
  return 0;
}
}

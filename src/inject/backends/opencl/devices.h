#pragma once

#include "inject/backends/opencl/runtime.h"
#include "schema/field.h"

namespace gputap::opencl {

struct Device {
  cl_device_id handle = nullptr;
  uint32_t agent = 0;
  Maybe32 wave_size;
  // PoCL's event for a command buffer is that of a marker behind its commands.
  bool times_only_buffers_end = false;
};

// Writes the device's Agent record the first time it is seen. Any thread.
Device register_device(cl_device_id handle);

}  // namespace gputap::opencl

#pragma once

#include <cuda.h>

#include <string>

#include "schema/warp_log.h"

namespace gputap::cuda {

// The log of one launch, in the memory of the current context. Both throw counters::UsageError.
class DeviceLog {
 public:
  DeviceLog(uint64_t warps, bool has_steps, uint64_t max_bytes);
  DeviceLog(const DeviceLog&) = delete;
  DeviceLog& operator=(const DeviceLog&) = delete;
  ~DeviceLog();

  // NOLINTNEXTLINE(performance-no-int-to-ptr): the Sanitizer takes it as a pointer
  const void* address() const { return reinterpret_cast<const void*>(address_); }
  // Waits for the kernel. The steps come without the room that was left.
  std::string fetch() const;

 private:
  uint64_t warps_end() const { return sizeof head_ + head_.warps * sizeof(wire::LoggedWarp); }

  wire::WarpLog head_{};
  CUdeviceptr address_ = 0;
};

}  // namespace gputap::cuda

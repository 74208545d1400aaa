#include "inject/backends/cuda/patching/device_log.h"

#include <algorithm>
#include <cstring>

#include "counters/expression.h"
#include "inject/backends/cuda/driver.h"

namespace gputap::cuda {

using wire::LoggedStep;
using wire::LoggedWarp;

DeviceLog::DeviceLog(uint64_t warps, bool has_steps, uint64_t max_bytes) {
  head_.warps = std::clamp<uint64_t>(warps, 1, (max_bytes - sizeof head_) / sizeof(LoggedWarp));
  if (has_steps) head_.steps_per_warp = (max_bytes - warps_end()) / sizeof(LoggedStep) / head_.warps;
  const size_t bytes = warps_end() + head_.warps * head_.steps_per_warp * sizeof(LoggedStep);
  if (!call_driver("cuMemAlloc_v2", &address_, bytes))
    throw counters::UsageError(
        "the GPU has no memory left for their log; give a smaller --thread-trace-buffer");
  // The launch may go to a stream that does not wait for these.
  if (call_driver("cuMemsetD8_v2", address_, uint8_t{0}, warps_end()) &&
      call_driver("cuMemcpyHtoD_v2", address_, &head_, sizeof head_) && call_driver("cuCtxSynchronize"))
    return;
  call_driver("cuMemFree_v2", address_);
  throw counters::UsageError("their log could not be cleared");
}

DeviceLog::~DeviceLog() { call_driver("cuMemFree_v2", address_); }

std::string DeviceLog::fetch() const {
  const uint64_t room = head_.steps_per_warp * sizeof(LoggedStep);
  std::string bytes(warps_end() + head_.warps * room, '\0');
  if (!call_driver("cuCtxSynchronize") ||
      !call_driver("cuMemcpyDtoH_v2", bytes.data(), address_, bytes.size()))
    throw counters::UsageError("a patched kernel failed");
  size_t used = warps_end();
  for (uint64_t warp = 0; room != 0 && warp < head_.warps; ++warp) {
    LoggedWarp logged{};
    std::memcpy(&logged, &bytes[sizeof head_ + warp * sizeof logged], sizeof logged);
    const size_t size = std::min(logged.steps * sizeof(LoggedStep), room);
    std::memmove(bytes.data() + used, bytes.data() + warps_end() + warp * room, size);
    used += size;
  }
  bytes.resize(used);
  return bytes;
}

}  // namespace gputap::cuda

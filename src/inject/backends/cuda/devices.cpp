#include "inject/backends/cuda/devices.h"

#include <cuda.h>

#include <array>
#include <bit>
#include <mutex>
#include <string>

#include "inject/backends/cuda/driver.h"
#include "inject/core/agent.h"
#include "inject/core/device_identity.h"

namespace gputap::cuda {
namespace {

// Under MIG the second version gives the slice, and the first its GPU, by which telemetry goes.
std::string identity_of(CUdevice device) {
  const auto uuid_from = [&](const char* function) {
    CUuuid uuid{};
    return call_driver(function, &uuid, device) ? inject::uuid_text(std::bit_cast<inject::Uuid>(uuid)) : "";
  };
  const std::string gpu = uuid_from("cuDeviceGetUuid");
  const std::string own = uuid_from("cuDeviceGetUuid_v2");
  return gpu.empty() || gpu == own ? own : gpu + "/" + own;
}

void describe(int ordinal) {
  CUdevice device = 0;
  if (!call_driver("cuDeviceGet", &device, ordinal)) return;
  const auto attribute = [&](CUdevice_attribute which, uint32_t divisor = 1) {
    int value = 0;
    return call_driver("cuDeviceGetAttribute", &value, which, device)
               ? Maybe32(static_cast<uint32_t>(value) / divisor)
               : Maybe32();
  };
  const auto bytes = [&](CUdevice_attribute which) {
    const Maybe32 value = attribute(which);
    return value ? Maybe64(*value) : Maybe64();
  };
  size_t memory = 0;
  Device record{
      .backend = Backend::kCuda,
      .kind = DeviceKind::kGpu,
      .agent = static_cast<uint32_t>(ordinal),
      .index = static_cast<uint32_t>(ordinal),
      .compute_units = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .clock_mhz = attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1000),
      .wave_size = attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
      .max_workgroup_size = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .lds_bytes = bytes(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .cache_bytes = bytes(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
      .memory_bytes = call_driver("cuDeviceTotalMem_v2", &memory, device) ? Maybe64(memory) : Maybe64(),
  };
  std::array<char, 256> name{};
  call_driver("cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
  const std::string identity = identity_of(device);
  const Maybe32 major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  const Maybe32 minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  const std::string architecture = major && minor ? "sm_" + std::to_string(*major * 10 + *minor) : "";
  const std::optional<int> version = driver_version();
  const std::string driver =
      version ? "CUDA " + std::to_string(*version / 1000) + "." + std::to_string(*version % 1000 / 10) : "";
  if (inject::Writer out; out) {
    record.name = out.text(name.data());
    record.vendor = out.text("NVIDIA");
    record.architecture = out.text(architecture);
    record.driver = out.text(driver);
    record.identity = out.text(identity);
    out.write(record);
  }
}

}  // namespace

std::optional<int> driver_version() {
  int version = 0;
  return call_driver("cuDriverGetVersion", &version) ? std::optional(version) : std::nullopt;
}

bool describe_devices() {
  struct State {
    std::mutex mutex;
    bool is_done = false;
  };
  auto& state = inject::per_process<State>();
  const std::lock_guard lock(state.mutex);
  if (state.is_done) return true;
  int count = 0;
  if (!call_driver("cuDeviceGetCount", &count) || count == 0) return false;
  for (int ordinal = 0; ordinal < count; ++ordinal) describe(ordinal);
  return state.is_done = true;
}

}  // namespace gputap::cuda

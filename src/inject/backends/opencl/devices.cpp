#include "inject/backends/opencl/devices.h"

#include <CL/cl_ext.h>

#include <algorithm>
#include <mutex>
#include <vector>

#include "inject/core/agent.h"
#include "inject/core/device_identity.h"

namespace gputap::opencl {
namespace {

struct DeviceRegistry {
  std::mutex mutex;
  std::vector<Device> devices;
};

template <class Value>
auto property(cl_device_id device, cl_device_info name) {
  using Result = std::conditional_t<sizeof(Value) == sizeof(uint32_t), Maybe32, Maybe64>;
  const std::optional<Value> value = query<Value>(target.clGetDeviceInfo, device, name);
  return value ? Result(*value) : Result();
}

// The device's place in its platform's list, which is how programs and clinfo number it.
uint32_t index_in_platform(cl_platform_id platform, cl_device_id device) {
  while (cl_device_id parent =
             query<cl_device_id>(target.clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE).value_or(nullptr)) {
    device = parent;
  }
  cl_uint count = 0;
  if (target.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) return 0;
  std::vector<cl_device_id> all(count);
  target.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, all.data(), nullptr);
  return static_cast<uint32_t>(std::find(all.begin(), all.end(), device) - all.begin());
}

DeviceKind kind_of(cl_device_id device) {
  const auto type = query<cl_device_type>(target.clGetDeviceInfo, device, CL_DEVICE_TYPE).value_or(0);
  if ((type & CL_DEVICE_TYPE_GPU) != 0) return DeviceKind::kGpu;
  return (type & CL_DEVICE_TYPE_CPU) != 0 ? DeviceKind::kCpu : DeviceKind::kOther;
}

Device describe(cl_device_id handle, uint32_t id) {
  const auto text = [&](cl_device_info name) { return query_text(target.clGetDeviceInfo, handle, name); };
  // Some drivers abort on a query that they do not know, so vendor queries go by the extension list.
  const std::string extensions = text(CL_DEVICE_EXTENSIONS);
  const auto has = [&](const char* extension) { return extensions.find(extension) != std::string::npos; };

  Device device{.handle = handle, .agent = id};
  if (has("cl_nv_device_attribute_query"))
    device.wave_size = property<cl_uint>(handle, CL_DEVICE_WARP_SIZE_NV);
  if (has("cl_amd_device_attribute_query"))
    device.wave_size = property<cl_uint>(handle, CL_DEVICE_WAVEFRONT_WIDTH_AMD);

  auto* platform =
      query<cl_platform_id>(target.clGetDeviceInfo, handle, CL_DEVICE_PLATFORM).value_or(nullptr);
  const Maybe64 max_workgroup = property<size_t>(handle, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  gputap::Device record{
      .backend = Backend::kOpenCl,
      .kind = kind_of(handle),
      .agent = id,
      .index = index_in_platform(platform, handle),
      .compute_units = property<cl_uint>(handle, CL_DEVICE_MAX_COMPUTE_UNITS),
      .clock_mhz = property<cl_uint>(handle, CL_DEVICE_MAX_CLOCK_FREQUENCY),
      .wave_size = device.wave_size,
      .max_workgroup_size = max_workgroup ? Maybe32(static_cast<uint32_t>(*max_workgroup)) : Maybe32(),
      .lds_bytes = property<cl_ulong>(handle, CL_DEVICE_LOCAL_MEM_SIZE),
      .cache_bytes = property<cl_ulong>(handle, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE),
      .memory_bytes = property<cl_ulong>(handle, CL_DEVICE_GLOBAL_MEM_SIZE),
  };
  const std::string platform_name = query_text(target.clGetPlatformInfo, platform, CL_PLATFORM_NAME);
  device.times_only_buffers_end = platform_name == "Portable Computing Language";
  const std::string name = text(CL_DEVICE_NAME);
  const std::string vendor = text(CL_DEVICE_VENDOR);
  const std::string architecture = text(CL_DEVICE_VERSION);
  const std::string driver = platform_name + " " + text(CL_DRIVER_VERSION);
  const auto uuid = has("cl_khr_device_uuid")
                        ? query<inject::Uuid>(target.clGetDeviceInfo, handle, CL_DEVICE_UUID_KHR)
                        : std::nullopt;
  const std::string identity =
      uuid ? inject::uuid_text(*uuid) : platform_name + "/" + std::to_string(record.index);
  if (inject::Writer out; out) {
    record.name = out.text(name);
    record.vendor = out.text(vendor);
    record.architecture = out.text(architecture);
    record.driver = out.text(driver);
    record.identity = out.text(identity);
    out.write(record);
  }
  return device;
}

cl_int get_device_ids(cl_platform_id platform, cl_device_type type, cl_uint capacity, cl_device_id* devices,
                      cl_uint* count) {
  cl_uint found = 0;
  if (count == nullptr && devices != nullptr) count = &found;
  const cl_int status = target.clGetDeviceIDs(platform, type, capacity, devices, count);
  if (status != CL_SUCCESS || devices == nullptr) return status;
  inject::guarded([&] { std::for_each(devices, devices + std::min(capacity, *count), register_device); });
  return status;
}

}  // namespace

Device register_device(cl_device_id handle) {
  auto& registry = inject::per_process<DeviceRegistry>();
  const std::lock_guard lock(registry.mutex);
  for (const Device& device : registry.devices) {
    if (device.handle == handle) return device;
  }
  return registry.devices.emplace_back(describe(handle, static_cast<uint32_t>(registry.devices.size())));
}

void hook_devices(cl_icd_dispatch& table) { table.clGetDeviceIDs = get_device_ids; }

}  // namespace gputap::opencl

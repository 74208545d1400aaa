// Stands in for NVML, with the two GPUs of libcuda.cpp. GPU n draws 100 * (n + 1) W, and only GPU 0 has a
// performance monitor. GPU 1 is lost while a file "lost" is there, and a file "xid" is one fault of GPU 0.
// With STAND_IN_MIG, GPU 0 has three slices in two instances, and its user has no privilege.

#include <nvml.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <span>

namespace {

// The GPUs, and then the slices.
std::array<char, 5> gpus;
constexpr unsigned kGpus = 2;

unsigned index_of(nvmlDevice_t device) {
  return static_cast<unsigned>(reinterpret_cast<char*>(device) - gpus.data());
}

bool is_sliced(nvmlDevice_t device) {
  return index_of(device) == 0 && std::getenv("STAND_IN_MIG") != nullptr;
}

template <class Value>
nvmlReturn_t answer(nvmlDevice_t device, Value* out, std::type_identity_t<Value> value) {
  if (index_of(device) == 1 && access("lost", F_OK) == 0) return NVML_ERROR_GPU_IS_LOST;
  *out = value;
  return NVML_SUCCESS;
}

unsigned watts(nvmlDevice_t device) { return 100 * (index_of(device) + 1); }

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's names
extern "C" {

const char* nvmlErrorString(nvmlReturn_t result) {
  return result == NVML_ERROR_GPU_IS_LOST ? "GPU is lost" : "Not Supported";
}
nvmlReturn_t nvmlInit_v2() { return NVML_SUCCESS; }

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned* count) {
  *count = kGpus;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t* device) {
  *device = reinterpret_cast<nvmlDevice_t>(&gpus.at(index));
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t /*device*/, char* name, unsigned size) {
  (void)std::snprintf(name, size, "NVIDIA stand-in");
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char* uuid, unsigned size) {
  (void)std::snprintf(uuid, size, "GPU-%02x000000-0000-0000-0000-000000000000", index_of(device) + 1);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned* milliwatts) {
  return answer(device, milliwatts, 1000 * watts(device));
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long* millijoules) {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return answer(device, millijoules,
                watts(device) * static_cast<unsigned long long>(now.tv_sec * 1000 + now.tv_nsec / 1'000'000));
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t* memory) {
  if (memory->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
  if (is_sliced(device)) return NVML_ERROR_NO_PERMISSION;
  if (index_of(device) >= kGpus) return answer(device, memory, {.total = 20ULL << 30, .used = 1ULL << 30});
  return answer(device, memory, {.total = 80ULL << 30, .used = 3ULL << 30});
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t* rates) {
  if (is_sliced(device)) return NVML_ERROR_NOT_SUPPORTED;
  return answer(device, rates, {57, 12});
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long* reasons) {
  return answer(device, reasons,
                index_of(device) == 0 ? nvmlClocksEventReasonSwPowerCap : nvmlClocksEventReasonGpuIdle);
}

nvmlReturn_t nvmlDeviceGetPcieThroughput(nvmlDevice_t device, nvmlPcieUtilCounter_t counter, unsigned* kib) {
  return answer(device, kib, counter == NVML_PCIE_UTIL_TX_BYTES ? 5 : 6);
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned* count,
                                                     nvmlProcessInfo_t* processes) {
  if (is_sliced(device)) return NVML_ERROR_NO_PERMISSION;
  processes[0] = {.pid = 1, .usedGpuMemory = 1 << 20};
  processes[1] = {.pid = 2, .usedGpuMemory = static_cast<unsigned long long>(NVML_VALUE_NOT_AVAILABLE)};
  return answer(device, count, index_of(device) != 1 ? 2 : 0);
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned* current, unsigned* /*pending*/) {
  return answer(device, current, is_sliced(device) ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE);
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned* count) {
  return answer(device, count, 7);
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t* slice) {
  if (kGpus + index >= gpus.size()) return NVML_ERROR_NOT_FOUND;
  return answer(device, slice, reinterpret_cast<nvmlDevice_t>(&gpus.at(kGpus + index)));
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t slice, unsigned* id) {
  return answer(slice, id, index_of(slice) / 2);
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t* set) {
  *set = reinterpret_cast<nvmlEventSet_t>(&gpus);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t, unsigned long long, nvmlEventSet_t) {
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t /*set*/, nvmlEventData_t* event, unsigned /*timeout*/) {
  *event = {reinterpret_cast<nvmlDevice_t>(gpus.data()), nvmlEventTypeXidCriticalError, 79};
  return unlink("xid") == 0 ? NVML_SUCCESS : NVML_ERROR_TIMEOUT;
}

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t* support) {
  return answer(device, &support->isSupportedDevice, index_of(device) == 0 ? 1 : 0);
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t* sample) {
  *sample = reinterpret_cast<nvmlGpmSample_t>(new timespec{});
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleFree(nvmlGpmSample_t sample) {
  delete reinterpret_cast<timespec*>(sample);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t /*device*/, nvmlGpmSample_t sample) {
  clock_gettime(CLOCK_BOOTTIME, reinterpret_cast<timespec*>(sample));
  return NVML_SUCCESS;
}

// Each metric reads as its id.
nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t* request) {
  const auto* first = reinterpret_cast<timespec*>(request->sample1);
  const auto* second = reinterpret_cast<timespec*>(request->sample2);
  if ((second->tv_sec - first->tv_sec) * 1'000'000'000 + second->tv_nsec - first->tv_nsec < 100'000'000)
    return NVML_ERROR_INVALID_ARGUMENT;
  for (nvmlGpmMetric_t& metric : std::span(request->metrics, request->numMetrics))
    metric.value = metric.metricId;
  return NVML_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming)

// NVIDIA's GPUs, through NVML. It only reads, and makes no CUDA context.

#include <climits>
#include <deque>
#include <map>

#include "base/words.h"
#include "telemetry/modules/nvidia_gpm.h"

namespace gputap::modules {
namespace {

// What the function writes through its last argument.
#define GPUTAP_NVML_GET(Result, name, ...)          \
  [&] {                                             \
    Result result{};                                \
    check(GPUTAP_NVML(name, __VA_ARGS__, &result)); \
    return result;                                  \
  }()

constexpr uint64_t kPowerReasons = nvmlClocksEventReasonSwPowerCap;
constexpr uint64_t kThermalReasons =
    nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown;
constexpr uint64_t kHardwareReasons =
    nvmlClocksThrottleReasonHwSlowdown | nvmlClocksThrottleReasonHwPowerBrakeSlowdown;

class Gpu {
 public:
  explicit Gpu(nvmlDevice_t device) : device_(device), gpm_(device) {
    unsigned mode = NVML_DEVICE_MIG_DISABLE;
    unsigned pending = 0;
    GPUTAP_NVML(nvmlDeviceGetMigMode, device, &mode, &pending);
    is_sliced_ = mode == NVML_DEVICE_MIG_ENABLE;
  }

  // Under MIG, NVML has no utilisation but the performance monitor's.
  bool needs_monitor(uint32_t field) const {
    return is_gpm_field(field) || (is_sliced_ && field == GPUTAP_FIELD_UTILIZATION);
  }

  nvmlDevice_t device() const { return device_; }
  Gpm& gpm() { return gpm_; }

  void begin_round() {
    utilization_.reset();
    memory_.reset();
    reasons_.reset();
  }

  void listen_for_faults(nvmlEventSet_t events) {
    listening_ = GPUTAP_NVML(nvmlDeviceRegisterEvents, device_, nvmlEventTypeXidCriticalError, events);
  }
  void count_fault(uint64_t xid) { ++faults_[xid]; }

  Value read(uint32_t field) {
    if (field == GPUTAP_FIELD_PCIE_SENT || field == GPUTAP_FIELD_PCIE_RECEIVED) return pcie_rate(field);
    if (is_gpm_field(field)) return gpm_.value(field);
    std::array<char, NVML_DEVICE_NAME_V2_BUFFER_SIZE> text{};
    switch (field) {
      case GPUTAP_FIELD_NAME:
        check(GPUTAP_NVML(nvmlDeviceGetName, device_, text.data(), text.size()));
        return text.data();
      case GPUTAP_FIELD_UUID:
        check(GPUTAP_NVML(nvmlDeviceGetUUID, device_, text.data(), text.size()));
        return text.data();
      case GPUTAP_FIELD_PCI_ADDRESS:
        return lower_case(GPUTAP_NVML_GET(nvmlPciInfo_t, nvmlDeviceGetPciInfo_v3, device_).busIdLegacy);
      case GPUTAP_FIELD_VENDOR:
        return "NVIDIA";
      case GPUTAP_FIELD_CLOCK:
        return hertz(NVML_CLOCK_SM);
      case GPUTAP_FIELD_MEMORY_CLOCK:
        return hertz(NVML_CLOCK_MEM);
      case GPUTAP_FIELD_TEMPERATURE:
        return temperature() * 1000;
      case GPUTAP_FIELD_MEMORY_TEMPERATURE:
        return memory_temperature() * 1000;
      case GPUTAP_FIELD_POWER:
        return milliwatts() * 1000;
      case GPUTAP_FIELD_POWER_LIMIT:
        return int64_t{GPUTAP_NVML_GET(unsigned, nvmlDeviceGetEnforcedPowerLimit, device_)} * 1000;
      case GPUTAP_FIELD_ENERGY:
        return static_cast<int64_t>(GPUTAP_NVML_GET(Wide, nvmlDeviceGetTotalEnergyConsumption, device_) *
                                    1000);
      case GPUTAP_FIELD_UTILIZATION:
        return is_sliced_ ? std::llround(100 * gpm_.value(GPUTAP_FIELD_ENGINE_ACTIVE))
                          : int64_t{utilization().gpu};
      case GPUTAP_FIELD_MEMORY_ACTIVITY:
        return int64_t{utilization().memory};
      case GPUTAP_FIELD_MEMORY_USED:
        return static_cast<int64_t>(memory().used);
      case GPUTAP_FIELD_MEMORY_TOTAL:
        return static_cast<int64_t>(memory().total);
      case GPUTAP_FIELD_ECC_CORRECTED:
        return errors(NVML_MEMORY_ERROR_TYPE_CORRECTED);
      case GPUTAP_FIELD_ECC_UNCORRECTED:
        return errors(NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
      // That scope adds up all links.
      case GPUTAP_FIELD_LINK_RECEIVED:
        return numbered(NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_RX, UINT_MAX);
      case GPUTAP_FIELD_LINK_SENT:
        return numbered(NVML_FI_DEV_NVLINK_THROUGHPUT_DATA_TX, UINT_MAX);
      case GPUTAP_FIELD_THROTTLED:
        return throttled(kPowerReasons | kThermalReasons | kHardwareReasons);
      case GPUTAP_FIELD_THROTTLED_POWER:
        return throttled(kPowerReasons);
      case GPUTAP_FIELD_THROTTLED_THERMAL:
        return throttled(kThermalReasons);
      case GPUTAP_FIELD_THROTTLED_HARDWARE:
        return throttled(kHardwareReasons);
      case GPUTAP_FIELD_FAULTS:
        return fault_count();
      case GPUTAP_FIELD_XID_FAULTS:
        return faults();
      case GPUTAP_FIELD_PROCESS_MEMORY:
        return process_memory();
      case GPUTAP_FIELD_PROCESS_UTILIZATION:
        return process_utilization();
      default:
        throw Absence(GPUTAP_MODULE_NOT_SUPPORTED);
    }
  }

 private:
  using Wide = unsigned long long;
  // More than the driver lets onto one GPU.
  static constexpr unsigned kMaxProcesses = 1024;

  static KeyedValues keyed(const std::map<uint64_t, double>& values) {
    KeyedValues all;
    for (const auto& [key, value] : values) all.push_back({key, value});
    return all;
  }

  int64_t numbered(unsigned id, unsigned scope = 0) const {
    nvmlFieldValue_t field{id, scope};
    check(GPUTAP_NVML(nvmlDeviceGetFieldValues, device_, 1, &field));
    check(field.nvmlReturn);
    return field.valueType == NVML_VALUE_TYPE_UNSIGNED_INT ? field.value.uiVal : field.value.sllVal;
  }

  int64_t hertz(nvmlClockType_t clock) const {
    return int64_t{GPUTAP_NVML_GET(unsigned, nvmlDeviceGetClockInfo, device_, clock)} * 1'000'000;
  }

// Their successors need driver 535 and 565, and these still answer.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  int64_t temperature() const {
    return GPUTAP_NVML_GET(unsigned, nvmlDeviceGetTemperature, device_, NVML_TEMPERATURE_GPU);
  }

  double throttled(uint64_t reasons) {
    if (!reasons_) reasons_ = GPUTAP_NVML_GET(Wide, nvmlDeviceGetCurrentClocksThrottleReasons, device_);
    return (*reasons_ & reasons) != 0 ? 1 : 0;
  }
#pragma GCC diagnostic pop

  // Some cards without the sensor give 0.
  int64_t memory_temperature() const {
    const int64_t celsius = numbered(NVML_FI_DEV_MEMORY_TEMP);
    if (celsius == 0) check(NVML_ERROR_NOT_SUPPORTED);
    return celsius;
  }

  // The older function gives the mean of a second, which hides peaks.
  int64_t milliwatts() const {
    try {
      return numbered(NVML_FI_DEV_POWER_INSTANT);
    } catch (const Absence&) {
      return GPUTAP_NVML_GET(unsigned, nvmlDeviceGetPowerUsage, device_);
    }
  }

  // Without the monitor, NVML watches the bus for 20 ms.
  int64_t pcie_rate(uint32_t field) const {
    if (gpm_.is_supported()) return std::llround(gpm_.value(field));
    const auto counter = field == GPUTAP_FIELD_PCIE_SENT ? NVML_PCIE_UTIL_TX_BYTES : NVML_PCIE_UTIL_RX_BYTES;
    return int64_t{GPUTAP_NVML_GET(unsigned, nvmlDeviceGetPcieThroughput, device_, counter)} * 1024;
  }

  int64_t errors(nvmlMemoryErrorType_t type) const {
    return static_cast<int64_t>(
        GPUTAP_NVML_GET(Wide, nvmlDeviceGetTotalEccErrors, device_, type, NVML_VOLATILE_ECC));
  }

  const nvmlUtilization_t& utilization() {
    if (!utilization_)
      utilization_ = GPUTAP_NVML_GET(nvmlUtilization_t, nvmlDeviceGetUtilizationRates, device_);
    return *utilization_;
  }

  // The second version leaves out what the driver reserves, as nvidia-smi does.
  const nvmlMemory_v2_t& memory() {
    if (!memory_) {
      nvmlMemory_v2_t memory{nvmlMemory_v2};
      const nvmlReturn_t result = GPUTAP_NVML(nvmlDeviceGetMemoryInfo_v2, device_, &memory);
      const bool asks_slices = result == NVML_ERROR_NO_PERMISSION && !slices().empty();
      if (!asks_slices) check(result);
      memory_ = asks_slices ? memory_of_slices() : memory;
    }
    return *memory_;
  }

  // Under MIG only a privileged user may ask the whole GPU for its memory and processes. Slices come and go.
  std::vector<nvmlDevice_t> slices() const {
    std::vector<nvmlDevice_t> all;
    const unsigned places =
        is_sliced_ ? GPUTAP_NVML_GET(unsigned, nvmlDeviceGetMaxMigDeviceCount, device_) : 0;
    for (unsigned place = 0; place < places; ++place) {
      nvmlDevice_t slice = nullptr;
      if (GPUTAP_NVML(nvmlDeviceGetMigDeviceHandleByIndex, device_, place, &slice) == NVML_SUCCESS)
        all.push_back(slice);
    }
    return all;
  }

  nvmlMemory_v2_t memory_of_slices() const {
    nvmlMemory_v2_t sum{};
    // The slices of one GPU instance share its memory.
    std::set<unsigned> instances;
    for (nvmlDevice_t slice : slices()) {
      if (!instances.insert(GPUTAP_NVML_GET(unsigned, nvmlDeviceGetGpuInstanceId, slice)).second) continue;
      nvmlMemory_v2_t memory{nvmlMemory_v2};
      check(GPUTAP_NVML(nvmlDeviceGetMemoryInfo_v2, slice, &memory));
      sum.total += memory.total;
      sum.used += memory.used;
    }
    return sum;
  }

  KeyedValues faults() const {
    check(listening_);
    return keyed(faults_);
  }

  int64_t fault_count() const {
    int64_t count = 0;
    for (const gputap_keyed_value_t& each : faults()) count += std::llround(each.value);
    return count;
  }

  KeyedValues process_memory() const {
    std::vector<nvmlProcessInfo_t> processes(kMaxProcesses);
    std::map<uint64_t, double> bytes;
    for (nvmlDevice_t device : is_sliced_ ? slices() : std::vector{device_}) {
      unsigned count = kMaxProcesses;
      check(GPUTAP_NVML(nvmlDeviceGetComputeRunningProcesses_v3, device, &count, processes.data()));
      for (const nvmlProcessInfo_t& each : std::span(processes).first(count)) {
        if (each.usedGpuMemory != static_cast<Wide>(NVML_VALUE_NOT_AVAILABLE))
          bytes[each.pid] += static_cast<double>(each.usedGpuMemory);
      }
    }
    return keyed(bytes);
  }

  // Over the last second. Older samples would bring back processes that have ended.
  KeyedValues process_utilization() const {
    unsigned count = kMaxProcesses;
    std::vector<nvmlProcessUtilizationSample_t> samples(count);
    const Wide since_us = (clock_ns(CLOCK_REALTIME) - kSecond) / kMicrosecond;
    const nvmlReturn_t result =
        GPUTAP_NVML(nvmlDeviceGetProcessUtilization, device_, samples.data(), &count, since_us);
    if (result == NVML_ERROR_NOT_FOUND) return {};
    check(result);
    std::map<uint64_t, double> percent;
    for (const nvmlProcessUtilizationSample_t& each :
         std::span(samples).first(std::min(count, kMaxProcesses))) {
      if (each.pid != 0) percent[each.pid] = each.smUtil;
    }
    return keyed(percent);
  }

  nvmlDevice_t device_;
  Gpm gpm_;
  bool is_sliced_ = false;
  // Of this round.
  std::optional<nvmlUtilization_t> utilization_;
  std::optional<nvmlMemory_v2_t> memory_;
  std::optional<Wide> reasons_;
  nvmlReturn_t listening_ = NVML_ERROR_NOT_SUPPORTED;
  std::map<uint64_t, double> faults_;
};

class Nvidia : public Module {
 public:
  Nvidia() {
    if (nvml_library() == nullptr)
      throw Absence(GPUTAP_MODULE_NOT_SUPPORTED, "libnvidia-ml.so.1 is not installed");
    check(GPUTAP_NVML(nvmlInit_v2));
    unsigned count = 0;
    check(GPUTAP_NVML(nvmlDeviceGetCount_v2, &count));
    // One that has fallen off the bus keeps its number, and each of its fields fails.
    for (unsigned index = 0; index < count; ++index) {
      nvmlDevice_t device = nullptr;
      GPUTAP_NVML(nvmlDeviceGetHandleByIndex_v2, index, &device);
      gpus_.emplace_back(device);
    }
  }
  ~Nvidia() override {
    gpus_.clear();
    if (events_ != nullptr) GPUTAP_NVML(nvmlEventSetFree, events_);
    GPUTAP_NVML(nvmlShutdown);
  }

  std::vector<uint32_t> fields() const override {
    std::vector<uint32_t> all{GPUTAP_FIELD_GPU_COUNT,
                              GPUTAP_FIELD_NAME,
                              GPUTAP_FIELD_UUID,
                              GPUTAP_FIELD_PCI_ADDRESS,
                              GPUTAP_FIELD_VENDOR,
                              GPUTAP_FIELD_CLOCK,
                              GPUTAP_FIELD_MEMORY_CLOCK,
                              GPUTAP_FIELD_TEMPERATURE,
                              GPUTAP_FIELD_MEMORY_TEMPERATURE,
                              GPUTAP_FIELD_POWER,
                              GPUTAP_FIELD_POWER_LIMIT,
                              GPUTAP_FIELD_ENERGY,
                              GPUTAP_FIELD_UTILIZATION,
                              GPUTAP_FIELD_MEMORY_ACTIVITY,
                              GPUTAP_FIELD_MEMORY_USED,
                              GPUTAP_FIELD_MEMORY_TOTAL,
                              GPUTAP_FIELD_ECC_CORRECTED,
                              GPUTAP_FIELD_ECC_UNCORRECTED,
                              GPUTAP_FIELD_LINK_RECEIVED,
                              GPUTAP_FIELD_LINK_SENT,
                              GPUTAP_FIELD_THROTTLED,
                              GPUTAP_FIELD_THROTTLED_POWER,
                              GPUTAP_FIELD_THROTTLED_THERMAL,
                              GPUTAP_FIELD_THROTTLED_HARDWARE,
                              GPUTAP_FIELD_FAULTS,
                              GPUTAP_FIELD_XID_FAULTS,
                              GPUTAP_FIELD_PROCESS_MEMORY,
                              GPUTAP_FIELD_PROCESS_UTILIZATION};
    for (const GpmField& each : kGpmFields) all.push_back(each.field);
    return all;
  }
  uint32_t gpu_count() const override { return static_cast<uint32_t>(gpus_.size()); }

  void watch(const Watched& all) override {
    std::set<uint32_t> monitored;
    for (const auto& [gpu, field] : all) {
      if (gpu < gpus_.size() && gpus_[gpu].needs_monitor(field)) monitored.insert(gpu);
      if (field == GPUTAP_FIELD_FAULTS || field == GPUTAP_FIELD_XID_FAULTS) listen_for_faults();
    }
    for (uint32_t gpu = 0; gpu < gpus_.size(); ++gpu) gpus_[gpu].gpm().watch(monitored.contains(gpu));
  }

  void prepare(std::span<const gputap_field_t> round) override {
    for (Gpu& gpu : gpus_) gpu.begin_round();
    std::set<uint32_t> updated;
    for (const auto& [gpu, field] : round) {
      if (gpu < gpus_.size() && gpus_[gpu].needs_monitor(field) && updated.insert(gpu).second)
        gpus_[gpu].gpm().update();
    }
    count_faults();
  }

  Value read(uint32_t gpu, uint32_t field) override { return gpus_[gpu].read(field); }

 private:
  // For good, since it costs nothing and a count must not miss any.
  void listen_for_faults() {
    if (events_ != nullptr || GPUTAP_NVML(nvmlEventSetCreate, &events_) != NVML_SUCCESS) return;
    for (Gpu& gpu : gpus_) gpu.listen_for_faults(events_);
  }

  // A storm of them is left for the next round.
  void count_faults() {
    nvmlEventData_t event{};
    for (int left = 1000; events_ != nullptr && left > 0 &&
                          GPUTAP_NVML(nvmlEventSetWait_v2, events_, &event, 0) == NVML_SUCCESS;
         --left) {
      if (const auto gpu = std::ranges::find(gpus_, event.device, &Gpu::device); gpu != gpus_.end())
        gpu->count_fault(event.eventData);
    }
  }

  std::deque<Gpu> gpus_;
  nvmlEventSet_t events_ = nullptr;
};

}  // namespace

std::unique_ptr<Module> make_module() { return std::make_unique<Nvidia>(); }

}  // namespace gputap::modules

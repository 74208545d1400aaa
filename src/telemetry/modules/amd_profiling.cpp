// RDC's profiling fields, from the hardware counters of AMD's GPUs.

#include "telemetry/modules/amd_profiling.h"

#include <dlfcn.h>

#include <list>

#include "counters/claims.h"
#include "counters/rocm_search.h"
#include "telemetry/modules/amd_driver_node.h"
#include "telemetry/modules/amd_passes.h"

namespace gputap::modules {
namespace {

bool is_disabled() {
  const std::set<std::string> yes{"1", "on", "t", "true", "y", "yes"};
  return yes.contains(lower_case(environment_value("RDC_DISABLE_ROCP")));
}

void load_runtime() {
  constexpr const char* kName = "libhsa-runtime64.so.1";
  if (dlopen(kName, RTLD_LAZY | RTLD_NOLOAD) != nullptr) return;
  for (const std::filesystem::path& folder : counters::rocm_folders()) {
    if (dlopen((folder / "lib" / kName).c_str(), RTLD_LAZY | RTLD_GLOBAL) != nullptr) return;
  }
  if (dlopen(kName, RTLD_LAZY | RTLD_GLOBAL) == nullptr)
    throw Absence(GPUTAP_MODULE_NOT_SUPPORTED, "ROCm is not installed; set ROCM_PATH");
}

struct Initialized {
  explicit Initialized(const ProfilingHost& host) {
    if (is_disabled()) throw Absence(host.disabled, "RDC_DISABLE_ROCP is set");
    load_runtime();
    if (gputap_initialize(GPUTAP_BACKEND_HSA) != GPUTAP_SUCCESS)
      throw Absence(GPUTAP_MODULE_NOT_LOADED, gputap_last_error());
  }
  Initialized(const Initialized&) = delete;
  Initialized& operator=(const Initialized&) = delete;
  ~Initialized() { gputap_finalize(); }
};

std::string latest_notice() {
  std::string notice;
  for (size_t at = 0; gputap_notice(at) != nullptr; ++at) notice = gputap_notice(at);
  return notice;
}

class AmdProfiling : public Module {
 public:
  explicit AmdProfiling(const ProfilingHost& host)
      : initialized_(host), wants_rates_per_second_(host.wants_rates_per_second) {
    gputap_agent_t agent{sizeof agent};
    for (size_t at = 0; gputap_get_agent(at, &agent) == GPUTAP_SUCCESS; ++at) {
      if (agent.backend == GPUTAP_BACKEND_HSA && agent.device == gpus_.size())
        gpus_.push_back({agent, DriverNode(agent.node)});
    }
    if (gpus_.empty())
      throw Absence(GPUTAP_MODULE_NOT_SUPPORTED, "the HSA runtime finds no GPU that it may open");
    for (const ProfilingField& field : profiling_fields()) {
      if (passes_.can_measure(field.id)) fields_.push_back(field.id);
    }
    if (fields_.empty()) throw Absence(GPUTAP_MODULE_NOT_LOADED, passes_.refusal());
    if (host.rdc_numbers) {
      std::vector<std::string> addresses;
      addresses.reserve(gpus_.size());
      for (const Gpu& gpu : gpus_) addresses.push_back(gpu.node.pci_address());
      entities_.emplace(addresses, *host.rdc_numbers);
    } else {
      fields_.insert(fields_.end(), {GPUTAP_FIELD_GPU_COUNT, GPUTAP_FIELD_NAME, GPUTAP_FIELD_UUID,
                                     GPUTAP_FIELD_PCI_ADDRESS, GPUTAP_FIELD_VENDOR});
    }
  }
  ~AmdProfiling() override {
    for (Gpu& gpu : gpus_) gpu.node.release_lock();
  }

  std::vector<uint32_t> fields() const override { return fields_; }
  uint32_t gpu_count() const override { return static_cast<uint32_t>(gpus_.size()); }
  std::optional<uint32_t> gpu_of(uint32_t index) const override {
    return entities_ ? entities_->gpu_of(index) : Module::gpu_of(index);
  }

  void watch(const Watched& all) override {
    for (uint32_t index = 0; index < gpus_.size(); ++index) {
      gpus_[index].is_watched = all.lower_bound({index, 0}) != all.lower_bound({index + 1, 0});
      if (!gpus_[index].is_watched) gpus_[index].node.release_lock();
    }
  }

  void prepare(std::span<const gputap_field_t> round) override {
    values_.clear();
    std::set<uint32_t> fields;
    std::set<uint32_t> asked;
    for (const auto& [gpu, field] : round) {
      if (profiling_field(field) == nullptr) continue;
      fields.insert(field);
      asked.insert(gpu);
    }
    std::list<counters::CounterWindow> windows;
    std::vector<uint32_t> free;
    for (const uint32_t index : asked) {
      Gpu& gpu = gpus_[index];
      const bool is_open = windows.emplace_back(gpu.node.number()).is_open();
      if (is_open) gpu.node.take_lock();
      gpu.is_taken = !is_open || gpu.node.lock() == DriverNode::Lock::kNotHeld;
      gpu.counts_all_queues = gpu.node.lock() == DriverNode::Lock::kHeld;
      if (!gpu.is_taken) free.push_back(index);
    }
    if (!free.empty()) values_ = passes_.measure(fields, free);
    for (Gpu& gpu : gpus_) {
      if (!gpu.is_watched) gpu.node.release_lock();
    }
  }

  Value read(uint32_t index, uint32_t field) override {
    const Gpu& gpu = gpus_[index];
    switch (field) {
      case GPUTAP_FIELD_NAME:
        return gpu.agent.name;
      case GPUTAP_FIELD_UUID:
        return std::string(split(gpu.agent.identity, "/").at(0));
      case GPUTAP_FIELD_PCI_ADDRESS:
        return gpu.node.pci_address();
      case GPUTAP_FIELD_VENDOR:
        return gpu.agent.vendor;
      default:
        break;
    }
    if (std::ranges::count(fields_, field) == 0 || profiling_field(field) == nullptr)
      throw Absence(GPUTAP_MODULE_NOT_SUPPORTED, "ROCm's definitions do not have it for this GPU");
    if (gpu.is_taken) throw Absence(GPUTAP_MODULE_CONFLICT, "a profiler has the counters");
    const auto value = values_.find({index, field});
    // A ratio has none while the GPU is idle.
    if (value == values_.end()) {
      const std::string why = values_.empty() ? latest_notice() : "";
      throw Absence(why.empty() ? GPUTAP_MODULE_NO_DATA : GPUTAP_MODULE_DEVICE_ERROR, why);
    }
    if (value->second == 0 && profiling_field(field)->needs_counted_queues && !gpu.counts_all_queues)
      throw Absence(
          GPUTAP_MODULE_NO_PERMISSION,
          "other programs' waves are not counted; that needs AMD's amdgpu-dkms driver and CAP_PERFMON");
    const bool is_rate = field >= GPUTAP_FIELD_MEMORY_READ && field <= GPUTAP_FIELD_OPERATIONS_64;
    return is_rate && wants_rates_per_second_ ? 1000 * value->second : value->second;
  }

 private:
  struct Gpu {
    gputap_agent_t agent;
    DriverNode node;
    bool is_watched = false;
    // Of this round.
    bool is_taken = false;
    bool counts_all_queues = false;
  };

  static const ProfilingField* profiling_field(uint32_t id) {
    const auto found = std::ranges::find(profiling_fields(), id, &ProfilingField::id);
    return found != profiling_fields().end() ? &*found : nullptr;
  }

  Initialized initialized_;
  bool wants_rates_per_second_;
  std::optional<RdcEntities> entities_;
  Passes passes_;
  std::vector<Gpu> gpus_;
  std::vector<uint32_t> fields_;
  Passes::Values values_;
};

}  // namespace

std::unique_ptr<Module> make_amd_profiling(const ProfilingHost& host) {
  return std::make_unique<AmdProfiling>(host);
}

}  // namespace gputap::modules

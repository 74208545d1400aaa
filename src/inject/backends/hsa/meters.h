// The counters and thread traces of the rocprofiler libraries' clients, who say for each dispatch or stretch
// of time what they want. Any thread.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "counters/plan.h"
#include "inject/backends/hsa/devices.h"
#include "inject/backends/hsa/profile.h"
#include "inject/core/counting.h"
#include "schema/hsa_profiling.h"

namespace gputap::hsa {

// Functions that are not Meter's throw counters::UsageError.
class GpuMeter final : public Meter {
 public:
  GpuMeter(hsa_agent_t gpu, std::span<const std::string> names);
  GpuMeter(hsa_agent_t gpu, std::span<const hsa_ven_amd_aqlprofile_parameter_t> parameters,
           uint64_t buffer_bytes);
  ~GpuMeter() override;

  bool is_derived(size_t metric) const noexcept override { return is_derived_[metric]; }
  std::string start(hsa_queue_t* queue) noexcept override;
  std::string read(hsa_queue_t* queue) noexcept override;
  std::string stop(hsa_queue_t* queue) noexcept override;
  Outcome<Measurement> result(uint64_t limit_ns) noexcept override;

  // For a dispatch on that GPU.
  std::shared_ptr<Profile> lend_profile(const Device& gpu);
  // Once it is done.
  Measurement take_back(std::shared_ptr<Profile> profile, uint64_t duration_ns);

  // Its runtime has been shut down, or is that of the parent process.
  bool is_stale() const;

 private:
  // Keeps sessions and telemetry off the GPU's counters.
  class HardwareHold {
   public:
    explicit HardwareHold(uint32_t node);
    HardwareHold(const HardwareHold&) = delete;
    HardwareHold& operator=(const HardwareHold&) = delete;
    ~HardwareHold();

    uint64_t runtime_number;
  };

  std::shared_ptr<Profile> make_profile() const;
  Measurement measure(const Profile& profile, uint64_t duration_ns) const;
  std::unique_lock<std::mutex> lock_if_fresh();
  // These need `mutex_`.
  std::shared_ptr<Profile> take_profile();
  void run(hsa_queue_t* queue, const Packet& packet);

  Device device_;
  HardwareHold hold_;
  // For counters.
  std::optional<counters::Plan> plan_;
  std::vector<bool> is_derived_;
  // For a thread trace.
  std::shared_ptr<inject::Counting> trace_;
  std::vector<hsa_ven_amd_aqlprofile_parameter_t> other_parameters_;

  std::mutex mutex_;
  std::vector<std::shared_ptr<Profile>> spare_profiles_;
  // For the whole GPU.
  std::shared_ptr<Profile> whole_;
  bool is_running_ = false;
  uint64_t start_ns_ = 0;
  // 0 until the first reading since the start.
  uint64_t read_ns_ = 0;
  uint64_t packets_ = 0;
};

// Whether there is any.
inline std::atomic<bool> has_meters{false};

Outcome<std::shared_ptr<Meter>> open_counters(hsa_agent_t gpu, std::span<const std::string> names);
Outcome<std::shared_ptr<Meter>> open_trace(hsa_agent_t gpu,
                                           std::span<const hsa_ven_amd_aqlprofile_parameter_t> parameters,
                                           uint64_t buffer_bytes);
// As the runtime shuts down.
void retire_meters();

}  // namespace gputap::hsa

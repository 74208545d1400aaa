#include "inject/backends/hsa/meters.h"

#include <algorithm>
#include <map>

#include "base/words.h"
#include "counters/claims.h"
#include "inject/backends/hsa/counter_profile.h"
#include "inject/backends/hsa/metric_list.h"
#include "inject/backends/hsa/packets.h"
#include "inject/backends/hsa/queue_table.h"
#include "inject/backends/hsa/samplers.h"
#include "inject/backends/hsa/trace_profile.h"

namespace gputap::hsa {
namespace {

constexpr uint64_t kPacketPatience = kSecond;
// ROCm 5 reorders packets that find the device's ring full, and RingRoom does not see a meter's.
constexpr uint64_t kMaxUnawaitedPackets = 16;

// Also rises in the child of a fork.
uint64_t next_runtime_number() {
  static std::atomic<uint64_t> last{0};
  return ++last;
}

struct MeteredHardware {
  // The latest that was started for a whole GPU.
  struct Whole {
    std::weak_ptr<Profile> profile;
    bool is_running = false;
  };

  void give_up() {
    if (holds != 0) inject::stop_counting();
    holds = 0;
    has_meters = false;
    claims.clear();
    wholes.clear();
  }

  std::atomic<uint64_t> runtime_number = next_runtime_number();
  // Guards the rest.
  std::mutex mutex;
  size_t holds = 0;
  // By node.
  std::map<uint32_t, counters::CounterClaim> claims;
  std::map<uint32_t, Whole> wholes;
};

MeteredHardware& metered_hardware() { return inject::per_process<MeteredHardware>(); }

void refuse_unless(bool condition, const std::string& reason) {
  if (!condition) throw counters::UsageError(reason);
}

// Takes NAME and NAME[INSTANCE]. Says whether it is derived.
bool check_metric(const counters::Catalogue& catalogue, hsa_agent_t gpu, const std::string& name) {
  refuse_unless(counters::Resolver(catalogue).knows(name),
                catalogue.architecture() + " has no counter " + name);
  const size_t open = catalogue.find(name) ? std::string::npos : name.rfind('[');
  const std::optional<counters::Definition> definition = catalogue.find(name.substr(0, open));
  if (!definition || !definition->formula.empty()) return true;
  if (open != std::string::npos) {
    const uint32_t count = find_block(gpu, definition->block).instance_count;
    refuse_unless(whole_number<uint32_t>(name.substr(open + 1, name.size() - open - 2)) < count,
                  name + ": the block " + definition->block + " has " + std::to_string(count) + " instances");
  }
  return false;
}

template <class... Arguments>
Outcome<std::shared_ptr<Meter>> open_meter(Arguments... arguments) {
  Outcome<std::shared_ptr<Meter>> outcome;
  outcome.failure = failure_of([&] {
    outcome.value.reset(new GpuMeter(arguments...), [](GpuMeter* meter) {
      // A stale one's signals and buffers are no longer there to be freed.
      if (!meter->is_stale()) delete meter;
    });
  });
  return outcome;
}

}  // namespace

GpuMeter::HardwareHold::HardwareHold(uint32_t node) : runtime_number(metered_hardware().runtime_number) {
  MeteredHardware& hardware = metered_hardware();
  const std::lock_guard lock(hardware.mutex);
  // It chooses no dispatch, and only keeps the others from running beside those that a client has chosen.
  refuse_unless(
      hardware.holds != 0 || inject::start_counting(std::make_shared<inject::Counting>(counters::Request())),
      "a session, or `gputap record`, has the hardware's counters");
  ++hardware.holds;
  has_meters = true;
  hardware.claims.try_emplace(node, std::vector{node});
}

GpuMeter::HardwareHold::~HardwareHold() {
  MeteredHardware& hardware = metered_hardware();
  const std::lock_guard lock(hardware.mutex);
  if (runtime_number != hardware.runtime_number) return;
  if (hardware.holds == 1) {
    hardware.give_up();
  } else {
    --hardware.holds;
  }
}

GpuMeter::GpuMeter(hsa_agent_t gpu, std::span<const std::string> names)
    : device_(gpu_of(gpu)), hold_(device_.node) {
  const counters::Catalogue& catalogue = catalogue_of(device_);
  const counters::Plan& plan = plan_.emplace(catalogue, names);
  for (const counters::Plan::Gap& gap : plan.gaps()) refuse_unless(gap.is_optional, gap.reason);
  for (const std::string& name : names) is_derived_.push_back(check_metric(catalogue, gpu, name));
  refuse_unless(plan.metrics().size() == names.size(), "a counter is named twice");
  refuse_unless(plan.runs().size() == 1, "these counters need " + std::to_string(plan.runs().size()) +
                                             " passes, and the GPU has room for one; split them");
  refuse_unless(!plan.runs()[0].empty(), "none of these needs a hardware counter");
  spare_profiles_.push_back(make_profile());
}

GpuMeter::GpuMeter(hsa_agent_t gpu, std::span<const hsa_ven_amd_aqlprofile_parameter_t> parameters,
                   uint64_t buffer_bytes)
    : device_(gpu_of(gpu)), hold_(device_.node) {
  counters::Request request;
  request.inspecting = {.level = counters::Inspecting::kWaves, .buffer_bytes = buffer_bytes};
  for (const hsa_ven_amd_aqlprofile_parameter_t& parameter : parameters) {
    if (!TraceProfile::apply(parameter, request.inspecting)) other_parameters_.push_back(parameter);
  }
  counters::check(request.inspecting);
  trace_ = std::make_shared<inject::Counting>(request);
  spare_profiles_.push_back(make_profile());
}

// Its client destroys the queue next.
GpuMeter::~GpuMeter() {
  if (whole_ != nullptr) whole_->wait(kPacketPatience);
}

bool GpuMeter::is_stale() const { return hold_.runtime_number != metered_hardware().runtime_number; }

std::unique_lock<std::mutex> GpuMeter::lock_if_fresh() {
  refuse_unless(!is_stale(), "the HSA runtime in which it was opened has ended");
  return std::unique_lock(mutex_);
}

std::shared_ptr<Profile> GpuMeter::make_profile() const {
  if (plan_) return std::make_shared<CounterProfile>(device_.handle, plan_->runs()[0]);
  return std::make_shared<TraceProfile>(device_.handle, trace_, other_parameters_);
}

std::shared_ptr<Profile> GpuMeter::take_profile() {
  if (spare_profiles_.empty()) return make_profile();
  std::shared_ptr<Profile> profile = std::move(spare_profiles_.back());
  spare_profiles_.pop_back();
  return profile;
}

Measurement GpuMeter::measure(const Profile& profile, uint64_t duration_ns) const {
  if (!plan_) return {.traces = static_cast<const TraceProfile&>(profile).traces()};
  const std::vector<counters::Reading> readings = static_cast<const CounterProfile&>(profile).readings();
  refuse_unless(!readings.empty(), "aqlprofile gave no values");
  Measurement measurement;
  for (const counters::Quantity& quantity :
       plan_->evaluate(readings, devices().record_of(device_.handle), duration_ns))
    measurement.values.push_back(quantity.value);
  return measurement;
}

std::shared_ptr<Profile> GpuMeter::lend_profile(const Device& gpu) {
  const auto lock = lock_if_fresh();
  refuse_unless(gpu.node == device_.node, "it was opened for another GPU than the dispatch's");
  std::unique_lock hardware(metered_hardware().mutex);
  const MeteredHardware::Whole& whole = metered_hardware().wholes[gpu.node];
  refuse_unless(!whole.is_running || whole.profile.expired(), "that GPU is being counted as a whole");
  hardware.unlock();
  return take_profile();
}

Measurement GpuMeter::take_back(std::shared_ptr<Profile> profile, uint64_t duration_ns) {
  Measurement measurement = measure(*profile, duration_ns);
  const std::lock_guard lock(mutex_);
  spare_profiles_.push_back(std::move(profile));
  return measurement;
}

// Where nothing is ahead of the packet, it is awaited: a kernel on another queue could overtake it.
void GpuMeter::run(hsa_queue_t* queue, const Packet& packet) {
  refuse_unless(queue == nullptr || queues().contains(queue),
                "the queue has been destroyed, or is not one that gputap intercepts");
  const Queue* known = queue != nullptr ? queues().find(queue) : nullptr;
  refuse_unless(known == nullptr || known->device.node == device_.node, "the queue is another GPU's");
  const bool is_idle = known == nullptr || tracker().count_open(known->lane) == 0;
  submit_packet(queue != nullptr ? queue : samplers().own_queue(device_), whole_->watched(packet));
  if (++packets_ % kMaxUnawaitedPackets == 0 || is_idle) whole_->wait(kPacketPatience);
}

std::string GpuMeter::start(hsa_queue_t* queue) noexcept {
  return failure_of([&] {
    const auto lock = lock_if_fresh();
    if (whole_ == nullptr) whole_ = take_profile();
    std::unique_lock hardware(metered_hardware().mutex);
    MeteredHardware::Whole& latest = metered_hardware().wholes[device_.node];
    const std::shared_ptr<Profile> earlier = latest.profile.lock();
    refuse_unless(earlier == nullptr || earlier == whole_ || !latest.is_running,
                  "other counters have been started on this GPU, and not stopped");
    latest = {whole_, true};
    hardware.unlock();
    if (earlier != nullptr && earlier != whole_) earlier->wait(kPacketPatience);
    try {
      run(queue, whole_->start());
    } catch (const counters::UsageError&) {
      hardware.lock();
      latest.is_running = is_running_;
      throw;
    }
    is_running_ = true;
    start_ns_ = clock_ns();
    read_ns_ = 0;
  });
}

std::string GpuMeter::read(hsa_queue_t* queue) noexcept {
  return failure_of([&] {
    const auto lock = lock_if_fresh();
    refuse_unless(start_ns_ != 0, "it has not been started");
    refuse_unless(plan_ || !is_running_, "a thread trace can be read only once it has stopped");
    // After a stop the registers may be another's already.
    if (!is_running_) return;
    run(queue, whole_->read());
    read_ns_ = clock_ns();
  });
}

std::string GpuMeter::stop(hsa_queue_t* queue) noexcept {
  return failure_of([&] {
    const auto lock = lock_if_fresh();
    refuse_unless(start_ns_ != 0, "it has not been started");
    if (!is_running_) return;
    if (whole_->can_read()) run(queue, whole_->read());
    run(queue, whole_->stop());
    read_ns_ = clock_ns();
    is_running_ = false;
    const std::lock_guard hardware(metered_hardware().mutex);
    metered_hardware().wholes[device_.node].is_running = false;
  });
}

Outcome<Measurement> GpuMeter::result(uint64_t limit_ns) noexcept {
  Outcome<Measurement> outcome;
  outcome.failure = failure_of([&] {
    const auto lock = lock_if_fresh();
    refuse_unless(read_ns_ != 0, "it has not been read or stopped since a start");
    refuse_unless(whole_->wait(limit_ns), "the GPU has not got to it in time");
    outcome.value = measure(*whole_, read_ns_ - start_ns_);
  });
  return outcome;
}

Outcome<std::shared_ptr<Meter>> open_counters(hsa_agent_t gpu, std::span<const std::string> names) {
  return open_meter(gpu, names);
}

Outcome<std::shared_ptr<Meter>> open_trace(hsa_agent_t gpu,
                                           std::span<const hsa_ven_amd_aqlprofile_parameter_t> parameters,
                                           uint64_t buffer_bytes) {
  return open_meter(gpu, parameters, buffer_bytes);
}

void retire_meters() {
  MeteredHardware& hardware = metered_hardware();
  const std::lock_guard lock(hardware.mutex);
  hardware.runtime_number = next_runtime_number();
  hardware.give_up();
}

}  // namespace gputap::hsa

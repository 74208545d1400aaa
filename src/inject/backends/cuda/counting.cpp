#include "inject/backends/cuda/counting.h"

#include <bit>
#include <map>
#include <set>
#include <shared_mutex>

#include "base/system.h"
#include "counters/expression.h"
#include "inject/backends/cuda/correlation.h"
#include "inject/backends/cuda/cupti_library.h"
#include "inject/backends/cuda/devices.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/inspection.h"
#include "inject/backends/cuda/kernel_ids.h"
#include "inject/backends/cuda/launch_shape.h"
#include "inject/backends/cuda/range_profiler.h"
#include "inject/backends/cuda/sampler.h"
#include "inject/core/agent.h"
#include "inject/core/counting.h"

namespace gputap::cuda {
namespace {

// So that a kill loses no more counters than it does other records.
constexpr uint64_t kMaxPassAge = 200 * kMillisecond;

// What this thread holds from the start of its launch to the end.
struct ThreadLaunch {
  enum class Hold : uint8_t { kNothing, kShared, kCounted };

  Hold hold = Hold::kNothing;
  uint32_t device = 0;
  uint64_t id = 0;
};
GPUTAP_THREAD_LOCAL ThreadLaunch this_launch;

KernelShape shape_of(const CUpti_CallbackData& call) {
  const cuLaunchKernel_params launch = launch_parameters(call.functionName, call.functionParams);
  return {call.symbolName != nullptr ? call.symbolName : "",
          {launch.gridDimX, launch.gridDimY, launch.gridDimZ, launch.blockDimX, launch.blockDimY,
           launch.blockDimZ}};
}

class CudaCounters {
 public:
  void before_launch(const CUpti_CallbackData& call, Role role);
  bool after_launch(const CUpti_CallbackData& call, int32_t status);
  void on_turning_point(const CUpti_CallbackData& call, TurningPoint point);
  void collect(inject::Round round);
  void settle();

 private:
  struct Counted {
    Dispatch dispatch;
    std::string name;
    // When it was seen to have finished.
    uint64_t end_ns = 0;
  };

  bool is_chosen(const CUpti_CallbackData& call, Role role, inject::Counting& counting);
  // These need `mutex_`, alone.
  void follow(const std::shared_ptr<inject::Counting>& counting);
  bool join_pass(const CUpti_CallbackData& call, uint32_t device);
  void end_pass();
  void start_sampling(uint32_t device);
  void let_go();
  void attempt(uint32_t device, const auto& work);

  std::shared_mutex mutex_;
  Captures captures_;
  // One bit for each on which sampling has been tried.
  std::atomic<uint64_t> sampled_devices_{0};
  std::shared_ptr<inject::Counting> counting_;
  std::map<uint32_t, std::unique_ptr<RangeProfiler>> profilers_;
  std::map<uint32_t, std::unique_ptr<Sampler>> samplers_;
  std::set<uint32_t> failed_devices_;
  std::optional<uint32_t> device_in_pass_;
  uint64_t pass_begin_ns_ = 0;
  std::vector<Counted> counted_;
  size_t counted_last_round_ = 0;
  uint64_t attempts_ = 0;
};

// False until something is counted, so that plain tracing pays for nothing.
std::atomic<bool> has_counted{false};

CudaCounters& cuda_counters() { return inject::per_process<CudaCounters>(); }

void CudaCounters::attempt(uint32_t device, const auto& work) {
  if (failed_devices_.contains(device)) return;
  try {
    work();
    // libnvperf_host makes its statics as it first starts, decodes and evaluates, and crashes once they are
    // gone.
    if (std::has_single_bit(++attempts_)) inject::renew_exit_handler();
  } catch (const counters::UsageError& refusal) {
    failed_devices_.insert(device);
    counting_->explain(std::string("counters are missing: ") + refusal.what());
  }
}

void CudaCounters::follow(const std::shared_ptr<inject::Counting>& counting) {
  if (counting == counting_) return;
  let_go();
  failed_devices_.clear();
  counting_ = counting;
}

void CudaCounters::let_go() {
  end_pass();
  for (const auto& entry : samplers_) attempt(entry.first, [&] { entry.second->stop(); });
  samplers_.clear();
  sampled_devices_ = 0;
  profilers_.clear();
}

void CudaCounters::start_sampling(uint32_t device) {
  const std::vector<counters::Wanted>* wanted = counting_->wanted_on(Backend::kCuda, device);
  sampled_devices_ |= uint64_t{1} << (device % 64);
  if (wanted == nullptr || samplers_.contains(device)) return;
  attempt(device, [&] {
    auto sampler = std::make_unique<Sampler>(device, *wanted);
    sampler->start(counting_->request().sample_interval_ns);
    samplers_[device] = std::move(sampler);
  });
}

bool CudaCounters::join_pass(const CUpti_CallbackData& call, uint32_t device) {
  CUcontext context = call.context;
  const KernelShape shape = shape_of(call);
  const bool fits = device_in_pass_ == device && profilers_[device]->context() == context &&
                    profilers_[device]->fits(shape) && clock_ns() - pass_begin_ns_ < kMaxPassAge;
  if (fits) return true;
  end_pass();
  attempt(device, [&] {
    std::unique_ptr<RangeProfiler>& profiler = profilers_[device];
    // A device serves one at a time.
    if (profiler != nullptr && profiler->context() != context) profiler = nullptr;
    if (profiler == nullptr)
      profiler =
          std::make_unique<RangeProfiler>(context, device, *counting_->wanted_on(Backend::kCuda, device));
    if (profiler->is_repeat(shape)) {
      counting_->explain(
          "repeated launches of a kernel with one grid are not replayed: they take their FLOPs from an "
          "earlier one, scaled by their own work");
    }
    profiler->begin_pass(shape);
    cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    device_in_pass_ = device;
    pass_begin_ns_ = clock_ns();
  });
  return device_in_pass_.has_value();
}

void CudaCounters::end_pass() {
  if (!device_in_pass_) return;
  const uint32_t device = *std::exchange(device_in_pass_, std::nullopt);
  std::vector<RangeProfiler::Result> results;
  attempt(device, [&] { results = profilers_[device]->end_pass(); });
  cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  results.resize(counted_.size());
  for (size_t at = 0; at < counted_.size(); ++at) {
    auto& [dispatch, name, end_ns] = counted_[at];
    const RangeProfiler::Result& result = results[at];
    if (result.duration_ns == 0) {
      inject::report_loss(LossCause::kVendorDropped, 1);
      if (inject::Writer out; out)
        out.write_detail(LaunchEnd{.correlation = dispatch.correlation, .backend = Backend::kCuda});
      continue;
    }
    dispatch.begin = {end_ns - result.duration_ns};
    dispatch.end = {end_ns};
    inject::write_readings(result.readings);
    if (inject::Writer out; out) {
      dispatch.name = out.text(name);
      out.write(dispatch, wire::MessageHeader::kSystemTimes);
    }
  }
  counted_.clear();
  counted_last_round_ = 0;
}

bool CudaCounters::is_chosen(const CUpti_CallbackData& call, Role role, inject::Counting& counting) {
  // CUPTI 13.0 leaves out the last nodes of a graph that has other nodes than kernels, if it is counted.
  if (role == Role::kLaunchesGraph)
    counting.explain("kernels in CUDA graphs are traced and not counted; run without graphs to count them");
  if (role == Role::kLaunchesGraph || captures_.any()) return false;
  this_launch.id = inject::per_process<KernelIds>().next();
  return counting.wanted_on(Backend::kCuda, this_launch.device) != nullptr &&
         counting.takes(call.symbolName != nullptr ? call.symbolName : "", Backend::kCuda, this_launch.device,
                        this_launch.id);
}

void CudaCounters::before_launch(const CUpti_CallbackData& call, Role role) {
  this_launch = {};
  const std::shared_ptr<inject::Counting> counting = inject::counting();
  CUdevice device = 0;
  const bool is_wanted = counting != nullptr && describe_devices() && call_driver("cuCtxGetDevice", &device);
  this_launch.device = static_cast<uint32_t>(device);
  if (is_wanted && counting->is_sampling()) {
    // So that no launch waits while samples are decoded.
    if ((sampled_devices_ >> (this_launch.device % 64) & 1) != 0) return;
    const std::lock_guard lock(mutex_);
    follow(counting);
    if (!captures_.any()) start_sampling(this_launch.device);
    return;
  }
  if (is_wanted && is_chosen(call, role, *counting)) {
    std::shared_lock reading(mutex_);
    const bool is_hopeless = counting == counting_ && failed_devices_.contains(this_launch.device);
    // Not with the lock alone: earlier work may wait for what another thread has yet to launch.
    const bool is_ready = !is_hopeless && !captures_.any() && call_driver("cuCtxSynchronize");
    reading.unlock();
    std::unique_lock lock(mutex_, std::defer_lock);
    if (is_ready) {
      lock.lock();
      follow(counting);
    }
    if (is_ready && !captures_.any() && join_pass(call, this_launch.device)) {
      this_launch.hold = ThreadLaunch::Hold::kCounted;
      lock.release();
      return;
    }
  }
  if (this_launch.id != 0)
    inject::per_process<KernelIds>().remember(correlations.widen(call.correlationId), {this_launch.id});
  for (mutex_.lock_shared(); device_in_pass_; mutex_.lock_shared()) {
    mutex_.unlock_shared();
    const std::lock_guard lock(mutex_);
    end_pass();
  }
  this_launch.hold = ThreadLaunch::Hold::kShared;
}

bool CudaCounters::after_launch(const CUpti_CallbackData& call, int32_t status) {
  if (std::exchange(this_launch.hold, {}) == ThreadLaunch::Hold::kShared) {
    mutex_.unlock_shared();
    if (status != 0 && this_launch.id != 0)
      inject::per_process<KernelIds>().take(correlations.widen(call.correlationId));
    return false;
  }
  const std::lock_guard lock(mutex_, std::adopt_lock);
  if (status != 0) return false;
  call_driver("cuCtxSynchronize");
  const uint64_t end_ns = clock_ns();
  counted_.push_back({dispatch_of_launch(call, this_launch.device),
                      call.symbolName != nullptr ? call.symbolName : "", end_ns});
  counted_.back().dispatch.id = this_launch.id;
  profilers_[this_launch.device]->add(shape_of(call));
  return true;
}

void CudaCounters::on_turning_point(const CUpti_CallbackData& call, TurningPoint point) {
  if (call.callbackSite == CUPTI_API_EXIT) {
    captures_.after(point, call.functionReturnValue);
  } else if (point != TurningPoint::kEndsCapture) {
    const std::lock_guard lock(mutex_);
    captures_.before(point);
    end_pass();
    // The next launch starts them again.
    if (point == TurningPoint::kEndsContext) let_go();
  }
}

void CudaCounters::collect(inject::Round round) {
  // A launch that holds it ends the pass itself, when that is due.
  std::unique_lock lock(mutex_, std::try_to_lock);
  for (int tries = 0; round == inject::Round::kLast && !lock && tries < 5000 && !lock.try_lock(); ++tries)
    sleep_ns(100 * kMicrosecond);
  if (!lock) return;
  if (round == inject::Round::kLast) return let_go();
  if (std::exchange(counted_last_round_, counted_.size()) == counted_.size() ||
      clock_ns() - pass_begin_ns_ >= kMaxPassAge)
    end_pass();
  for (const auto& entry : samplers_) attempt(entry.first, [&] { entry.second->poll(); });
}

void CudaCounters::settle() {
  const std::lock_guard lock(mutex_);
  end_pass();
  follow(inject::counting());
  if (counting_ == nullptr || !counting_->is_sampling()) return;
  for (uint32_t device = 0; inject::known_device(Backend::kCuda, device) != nullptr; ++device)
    start_sampling(device);
}

}  // namespace

void before_launch(const CUpti_CallbackData& call, Role role) {
  if (is_inspecting()) return before_inspected_launch(call, role);
  if (inject::is_counting() && !has_counted) has_counted = true;
  if (!has_counted.load(std::memory_order_relaxed)) return;
  const OwnCalls own;
  inject::guarded([&] { cuda_counters().before_launch(call, role); });
}

bool after_launch(const CUpti_CallbackData& call, int32_t status) {
  if (is_inspecting()) after_inspected_launch(call, status);
  if (this_launch.hold == ThreadLaunch::Hold::kNothing) return false;
  const OwnCalls own;
  bool is_counted = false;
  inject::guarded([&] { is_counted = cuda_counters().after_launch(call, status); });
  return is_counted;
}

void on_turning_point(const CUpti_CallbackData& call, TurningPoint point) {
  if (is_inspecting()) return on_inspected_turning_point(call, point);
  const OwnCalls own;
  inject::guarded([&] { cuda_counters().on_turning_point(call, point); });
}

void collect_counters(inject::Round round) {
  if (has_counted) cuda_counters().collect(round);
}

void settle_counters() {
  if (inject::is_counting()) has_counted = true;
  const OwnCalls own;
  if (has_counted) cuda_counters().settle();
}

}  // namespace gputap::cuda

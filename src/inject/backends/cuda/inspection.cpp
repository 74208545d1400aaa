#include "inject/backends/cuda/inspection.h"

#include <set>

#include "counters/expression.h"
#include "inject/backends/cuda/correlation.h"
#include "inject/backends/cuda/cubins.h"
#include "inject/backends/cuda/cupti_library.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/kernel_ids.h"
#include "inject/backends/cuda/pc_sampler.h"
#include "inject/backends/cuda/sole_launch.h"

namespace gputap::cuda {
namespace {

// Set from the start of this thread's launch to its end, where that is sampled.
GPUTAP_THREAD_LOCAL SoleLaunches::Launch sampled_launch;

class Inspector {
 public:
  bool samples() const { return counting_->inspecting().pc_period != 0; }

  void before_launch(const CUpti_CallbackData& call, Role role) {
    const SoleLaunches::Launch launch = launches_.choose(*counting_, role, [&] { return call.symbolName; });
    if (launch.id != 0)
      inject::per_process<KernelIds>().remember(correlations.widen(call.correlationId),
                                                {launch.id, launch.is_chosen});
    if (!samples() || !launches_.begin(launch.is_chosen && !has_failed_)) return;
    attempt([&] {
      // A device serves one context at a time.
      std::unique_ptr<PcSampler>& sampler = samplers_[launch.device];
      if (sampler != nullptr && sampler->context() != call.context) sampler = nullptr;
      if (sampler == nullptr)
        sampler = std::make_unique<PcSampler>(call.context, counting_->inspecting().pc_period);
      sampler->start();
      sampled_launch = launch;
    });
  }

  void after_launch(const CUpti_CallbackData& call, int32_t status) {
    if (status != 0) inject::per_process<KernelIds>().take(correlations.widen(call.correlationId));
    if (const SoleLaunches::Launch launch = std::exchange(sampled_launch, {}); launch.is_chosen)
      inject::guarded([&] { attempt([&] { write_samples(launch); }); });
    launches_.end();
  }

  void on_turning_point(const CUpti_CallbackData& call, TurningPoint point) {
    if (call.callbackSite == CUPTI_API_EXIT) return launches_.after(point, call.functionReturnValue);
    const std::unique_lock lock = launches_.before(point);
    if (point == TurningPoint::kEndsContext) samplers_.clear();
  }

  void keep_cubin(std::string_view bytes) { cubins_.keep(cubin_number(bytes), bytes); }

 private:
  void attempt(const auto& work) {
    try {
      work();
    } catch (const counters::UsageError& refusal) {
      has_failed_ = true;
      counting_->explain(std::string("PC samples are missing: ") + refusal.what());
    }
  }

  void write_samples(const SoleLaunches::Launch& launch) {
    call_driver("cuCtxSynchronize");
    std::set<uint64_t> cubins;
    const uint64_t dropped = samplers_[launch.device]->stop(
        [&](const CUpti_PCSamplingPCData& instruction, const std::string& reason, uint32_t samples) {
          cubins.insert(instruction.cubinCrc);
          if (inject::Writer out; out)
            out.write(wire::PcSamples{launch.id, instruction.cubinCrc, instruction.pcOffset, samples,
                                      instruction.functionIndex, out.text(instruction.functionName),
                                      out.text(reason)});
        });
    // Also where it is 0, since a short kernel may have no other.
    if (inject::Writer out; out) out.write(wire::PcSamples{.dispatch = launch.id, .count = dropped});
    for (const uint64_t cubin : cubins) cubins_.write(cubin);
  }

  const std::shared_ptr<inject::Counting> counting_ = inject::counting();
  SoleLaunches launches_;
  Cubins cubins_;
  std::atomic<bool> has_failed_{false};
  // By device. Only while no other thread launches.
  std::map<uint32_t, std::unique_ptr<PcSampler>> samplers_;
};

void with_inspector(const auto& work) {
  const OwnCalls own;
  // The child of a fork has a request only once it has connected.
  inject::guarded([&] {
    if (inject::has_recorder()) work(inject::per_process<Inspector>());
  });
}

}  // namespace

void start_inspecting() {
  const std::shared_ptr<inject::Counting> counting = inject::counting();
  if (counting == nullptr || !counting->inspecting().is_on()) return;
  detail::is_inspecting = true;
  if (counting->inspecting().pc_period != 0)
    cupti.cuptiEnableCallback(1, cupti.subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                              CUPTI_CBID_RESOURCE_MODULE_LOADED);
}

void before_inspected_launch(const CUpti_CallbackData& call, Role role) {
  with_inspector([&](Inspector& inspector) { inspector.before_launch(call, role); });
}

void after_inspected_launch(const CUpti_CallbackData& call, int32_t status) {
  with_inspector([&](Inspector& inspector) { inspector.after_launch(call, status); });
}

void on_inspected_turning_point(const CUpti_CallbackData& call, TurningPoint point) {
  with_inspector([&](Inspector& inspector) { inspector.on_turning_point(call, point); });
}

void keep_cubin(const void* resource) {
  if (!is_inspecting()) return;
  const auto& module = *static_cast<const CUpti_ModuleResourceData*>(
      static_cast<const CUpti_ResourceData*>(resource)->resourceDescriptor);
  with_inspector([&](Inspector& inspector) {
    if (inspector.samples()) inspector.keep_cubin({module.pCubin, module.cubinSize});
  });
}

}  // namespace gputap::cuda

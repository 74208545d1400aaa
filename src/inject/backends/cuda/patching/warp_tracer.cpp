// Patches are made for a whole module. So a module is patched just before a chosen launch and restored just
// after it, while nothing else runs, and no other launch ever sees a patch.

#include "inject/backends/cuda/patching/warp_tracer.h"

#include <sanitizer_callbacks.h>

#include <filesystem>
#include <optional>
#include <set>

#include "counters/cupti_search.h"
#include "counters/expression.h"
#include "inject/backends/cuda/cubins.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/launch_shape.h"
#include "inject/backends/cuda/patching/device_log.h"
#include "inject/backends/cuda/sole_launch.h"

namespace gputap::cuda {
namespace {

using counters::Inspecting;

struct Patch {
  Inspecting::Level level;
  Sanitizer_InstructionId instruction;
  const char* function;
};
constexpr std::array<Patch, 6> kPatches{{
    {Inspecting::kWaves, SANITIZER_INSTRUCTION_BLOCK_ENTER, "gputap_enter"},
    {Inspecting::kWaves, SANITIZER_INSTRUCTION_BLOCK_EXIT, "gputap_exit"},
    {Inspecting::kBarriers, SANITIZER_INSTRUCTION_BARRIER, "gputap_barrier"},
    {Inspecting::kBarriers, SANITIZER_INSTRUCTION_BARRIER_RELEASE, "gputap_release"},
    {Inspecting::kMemory, SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS, "gputap_global"},
    {Inspecting::kMemory, SANITIZER_INSTRUCTION_SHARED_MEMORY_ACCESS, "gputap_shared"},
}};

// Set before the first callback.
void* sanitizer = nullptr;

template <class Function>
void call_sanitizer(const char* name, auto... arguments) {
  Function function = nullptr;
  const SanitizerResult result = inject::find_function(sanitizer, name, function)
                                     ? function(arguments...)
                                     : SANITIZER_ERROR_API_NOT_IMPLEMENTED;
  if (result == SANITIZER_SUCCESS) return;
  const char* text = "an unknown error";
  if (decltype(&sanitizerGetResultString) describe = nullptr;
      inject::find_function(sanitizer, "sanitizerGetResultString", describe))
    describe(result, &text);
  throw counters::UsageError(std::string(name) + " failed with " + text);
}
#define GPUTAP_SANITIZER(function, ...) call_sanitizer<decltype(&function)>(#function, __VA_ARGS__)

class WarpTracer {
 public:
  void on_call(const Sanitizer_CallbackData& call) {
    const bool enters = call.callbackSite == SANITIZER_API_ENTER;
    if (const Role role = role_of(call.functionName); is_launch(role))
      return enters ? before_launch(call, role) : after_launch(call);
    const TurningPoint point = turning_point_of(call.functionName);
    if (point == TurningPoint::kNone) return;
    if (!enters) return launches_.after(point, call.functionReturnValue);
    const std::unique_lock lock = launches_.before(point);
    if (point == TurningPoint::kEndsContext) contexts_with_patches_.clear();
  }

  // Its first fields are the same in every version.
  void on_launch(const Sanitizer_LaunchData& launch) {
    if (!is_launching_patched) return;
    patched_->function = launch.function;
    attempt([&] { GPUTAP_SANITIZER(sanitizerSetCallbackData, launch.function, patched_->log->address()); });
  }

  void on_module(const Sanitizer_ResourceModuleData& module, bool is_loaded) {
    if (!has_steps()) return;
    const auto number = reinterpret_cast<uint64_t>(module.module);
    is_loaded ? cubins_.keep(number, {module.pCubin, module.cubinSize}) : cubins_.forget(number);
  }

 private:
  struct Patched {
    Dispatch dispatch;
    std::string name;
    CUfunction function = nullptr;
    CUmodule module = nullptr;
    std::unique_ptr<DeviceLog> log;
  };

  static inline GPUTAP_THREAD_LOCAL bool is_launching_patched = false;

  bool has_steps() const { return counting_->inspecting().level > Inspecting::kWaves; }

  void attempt(const auto& work) {
    try {
      work();
    } catch (const counters::UsageError& refusal) {
      counting_->explain(std::string("warps are missing: ") + refusal.what());
    }
  }

  void before_launch(const Sanitizer_CallbackData& call, Role role) {
    cuLaunchKernel_params shape{};
    const char* name = nullptr;
    // The callback's own symbol is garbage for cuLaunchKernelEx in 13.0.
    const SoleLaunches::Launch launch = launches_.choose(*counting_, role, [&] {
      shape = launch_parameters(call.functionName, call.functionParams);
      // The runtime launches a CUkernel, which this loads if it has not been.
      if (CUfunction function = nullptr; call_driver("cuKernelGetFunction", &function, shape.f))
        shape.f = function;
      if (!call_driver("cuFuncGetName", &name, shape.f) && shape.f != nullptr)
        counting_->explain(
            "warps are missing: a kernel's name could not be had, which needs the driver of CUDA 12.3 or "
            "newer");
      return name;
    });
    if (!launches_.begin(launch.is_chosen && name != nullptr)) return;
    patched_.emplace(Patched{dispatch_of_shape(shape, launch.device), name, shape.f});
    patched_->dispatch.id = launch.id;
    attempt([&] { patch(call.context); });
  }

  // Not in the launch's own callback, where patching deadlocks on any stream but the default one.
  void patch(CUcontext context) {
    const Inspecting& settings = counting_->inspecting();
    if (!contexts_with_patches_.contains(context)) {
      const std::filesystem::path agent = inject::library_path_of(&sanitizer);
      GPUTAP_SANITIZER(sanitizerAddPatchesFromFile, (agent.parent_path() / "gputap-patches.fatbin").c_str(),
                       context);
      contexts_with_patches_.insert(context);
    }
    if (!call_driver("cuFuncGetModule", &patched_->module, patched_->function))
      throw counters::UsageError("the driver does not say which module a kernel is in");
    patched_->log =
        std::make_unique<DeviceLog>(waves_of(patched_->dispatch), has_steps(), settings.buffer_bytes);
    for (const Patch& each : kPatches) {
      if (each.level <= settings.level)
        GPUTAP_SANITIZER(sanitizerPatchInstructions, each.instruction, patched_->module, each.function);
    }
    GPUTAP_SANITIZER(sanitizerPatchModule, patched_->module);
    is_launching_patched = true;
  }

  void after_launch(const Sanitizer_CallbackData& call) {
    if (std::exchange(is_launching_patched, false)) {
      if (*static_cast<const CUresult*>(call.functionReturnValue) == CUDA_SUCCESS)
        inject::guarded([&] { attempt([&] { write_log(); }); });
      inject::guarded([&] {
        attempt([&] { GPUTAP_SANITIZER(sanitizerUnpatchModule, patched_->module); });
        patched_.reset();
      });
    }
    launches_.end();
  }

  void write_log() {
    const std::string log = patched_->log->fetch();
    wire::Capture capture{.dispatch = patched_->dispatch.id,
                          .code = reinterpret_cast<uint64_t>(patched_->module),
                          .content = wire::Content::kWarpLog,
                          .backend = Backend::kCuda};
    if (has_steps())
      GPUTAP_SANITIZER(sanitizerGetFunctionPcAndSize, patched_->module, patched_->name.c_str(),
                       &capture.address, &capture.function_bytes);
    cubins_.write(capture.code);
    // The recorder only finds the first run's dispatch by this one.
    Dispatch& dispatch = patched_->dispatch;
    dispatch.begin = dispatch.end = inject::now();
    if (inject::Writer out; out && out.write_capture(capture, log)) {
      dispatch.name = out.text(patched_->name);
      out.write(dispatch, wire::MessageHeader::kInspected);
    }
  }

  const std::shared_ptr<inject::Counting> counting_ = inject::counting();
  SoleLaunches launches_;
  Cubins cubins_;
  // Only while no other thread launches.
  std::set<CUcontext> contexts_with_patches_;
  std::optional<Patched> patched_;
};

void on_sanitizer_callback(void* /*user*/, Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id,
                           const void* data) {
  // Code is also loaded within gputap's own calls.
  if (is_in_own_call && domain != SANITIZER_CB_DOMAIN_RESOURCE) return;
  const OwnCalls own;
  inject::guarded([&] {
    if (!inject::has_recorder()) return;
    auto& tracer = inject::per_process<WarpTracer>();
    if (domain == SANITIZER_CB_DOMAIN_DRIVER_API)
      tracer.on_call(*static_cast<const Sanitizer_CallbackData*>(data));
    if (domain == SANITIZER_CB_DOMAIN_LAUNCH)
      tracer.on_launch(*static_cast<const Sanitizer_LaunchData*>(data));
    if (domain == SANITIZER_CB_DOMAIN_RESOURCE)
      tracer.on_module(*static_cast<const Sanitizer_ResourceModuleData*>(data),
                       id == SANITIZER_CBID_RESOURCE_MODULE_LOADED);
  });
}

}  // namespace

void start_warp_tracer() {
  try {
    sanitizer = counters::open_sanitizer();
    Sanitizer_SubscriberHandle subscriber = nullptr;
    GPUTAP_SANITIZER(sanitizerSubscribe, &subscriber, on_sanitizer_callback, nullptr);
    GPUTAP_SANITIZER(sanitizerEnableCallback, 1U, subscriber, SANITIZER_CB_DOMAIN_LAUNCH,
                     SANITIZER_CBID_LAUNCH_BEGIN);
    for (const auto id :
         {SANITIZER_CBID_RESOURCE_MODULE_LOADED, SANITIZER_CBID_RESOURCE_MODULE_UNLOAD_STARTING})
      GPUTAP_SANITIZER(sanitizerEnableCallback, 1U, subscriber, SANITIZER_CB_DOMAIN_RESOURCE, id);
    GPUTAP_SANITIZER(sanitizerEnableDomain, 1U, subscriber, SANITIZER_CB_DOMAIN_DRIVER_API);
  } catch (const counters::UsageError& refusal) {
    inject::notice(std::string("warps are missing: ") + refusal.what());
  }
}

}  // namespace gputap::cuda

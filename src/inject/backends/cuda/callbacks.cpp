#include "inject/backends/cuda/callbacks.h"

#include <array>
#include <atomic>
#include <optional>
#include <string>

#include "base/mix.h"
#include "inject/backends/common/api_call.h"
#include "inject/backends/common/polling.h"
#include "inject/backends/cuda/correlation.h"
#include "inject/backends/cuda/counting.h"
#include "inject/backends/cuda/cupti_library.h"
#include "inject/backends/cuda/cupti_proxy.h"
#include "inject/backends/cuda/dependencies.h"
#include "inject/backends/cuda/failures.h"
#include "inject/backends/cuda/function_table.h"
#include "inject/backends/cuda/graphs.h"
#include "inject/backends/cuda/green_contexts.h"
#include "inject/backends/cuda/inspection.h"
#include "inject/backends/cuda/launch_shape.h"
#include "inject/backends/cuda/tracing.h"
#include "inject/backends/nccl/calls.h"
#include "inject/backends/nvtx/xla.h"
#include "inject/core/collector.h"
#include "inject/core/overhead.h"
#include "inject/core/window.h"

namespace gputap::cuda {
namespace {

std::atomic<bool> launched_kernels{false};
std::atomic<bool> launched_graphs{false};
std::atomic<bool> is_deaf{false};

// The calls that this thread is inside. The runtime calls the driver under its own correlation id.
struct ThreadCalls {
  struct Open {
    inject::ApiCall call;
    uint32_t key = 0;
    uint64_t awaited = 0;
  };

  std::array<Open, 4> open{};
  uint32_t depth = 0;
  // The keys of all whose entry was seen, also of those that are not recorded.
  std::array<uint32_t, 8> entered{};
  uint32_t nesting = 0;
  bool is_in_pause = false;
  // Of the launch that is under way.
  bool is_launching = false;
  bool made_graph_node = false;
  Start start{};
  const char* symbol = nullptr;
  nccl::Stream stream;
  inject::WorkOrigin origin;
  std::optional<LossCause> loss;
  inject::SampleTurn overhead_turn;
};
GPUTAP_THREAD_LOCAL ThreadCalls calls;

void set_once(std::atomic<bool>& flag) {
  if (!flag.load(std::memory_order_relaxed)) flag.store(true, std::memory_order_relaxed);
}

// Null where the call that the program made is not traced.
inject::ApiCall* programs_call() {
  return calls.depth > 0 && calls.open[0].call.matters ? &calls.open[0].call : nullptr;
}

inject::WorkOrigin calling_origin() {
  if (calls.is_launching) return calls.origin;
  const inject::ApiCall* own = programs_call();
  return own != nullptr ? inject::WorkOrigin{own->frame, own->signature}
                        : inject::WorkOrigin{inject::current_stack()};
}

inject::Work work_of(const CUpti_CallbackData& call, const Function& function) {
  if (!function.has_launch_shape || !inject::has_operators()) return {};
  return {key_of_launch(launch_parameters(function.has_launch_config, call.functionParams)), true};
}

inject::WorkOrigin origin_of_launch(const CUpti_CallbackData& call, const Function& function) {
  inject::ApiCall* own = programs_call();
  if (own == nullptr) return inject::origin_of(inject::current_stack(), work_of(call, function));
  inject::attribute_call(*own, work_of(call, function));
  return {own->frame, own->signature};
}

inject::Work transfer_of(const CUpti_CallbackData& call, const Function& function, uint32_t key) {
  const auto* given = static_cast<const cudaMemcpyAsync_v3020_params*>(call.functionParams);
  return {mix(key, function.has_byte_count && given != nullptr ? given->count : 0)};
}

void begin_launch(const CUpti_CallbackData& call, const Function& function, Time time) {
  const bool is_graph = function.role == Role::kLaunchesGraph;
  if (is_graph) note_graph_launch(correlations.widen(call.correlationId));
  inject::note_launching_thread();
  calls.is_launching = !is_graph;
  calls.made_graph_node = false;
  calls.start = function.has_launch_config
                    ? start_of(static_cast<const cuLaunchKernelEx_params*>(call.functionParams)->config)
                    : Start::kInOrder;
  calls.symbol = call.symbolName;
  calls.stream.reset();
  if (nccl::awaits_kernel() && function.has_launch_shape)
    calls.stream = launch_parameters(function.has_launch_config, call.functionParams).hStream;
  calls.origin = {};
  calls.loss.reset();
  if (is_deaf.load(std::memory_order_relaxed)) calls.loss = LossCause::kOtherTool;
  // CUPTI is stuck on an id from a pause; see function_table.h.
  if (is_unwanted(call.correlationId)) calls.loss = LossCause::kVendorDropped;
  if (calls.loss) return;
  calls.origin = origin_of_launch(call, function);
  const uint32_t frame = nvtx::stack_of_kernel(calls.origin.frame);
  if (inject::Writer out; out) {
    out.write_detail(Launch{.time = time,
                            .correlation = correlations.widen(call.correlationId),
                            .name = out.text(is_graph ? "CUDA graph" : call.symbolName),
                            .backend = Backend::kCuda,
                            .kind = is_graph ? LaunchKind::kGraph : LaunchKind::kKernel,
                            .frame = frame,
                            .start = calls.start,
                            .signature = calls.origin.signature});
  }
}

void end_launch(const CUpti_CallbackData& call, Role role, int32_t result) {
  calls.is_launching = false;
  calls.start = Start::kInOrder;
  if (nccl::awaits_kernel() && role == Role::kLaunchesKernel && result == 0 && !calls.made_graph_node)
    nccl::note_kernel({Backend::kCuda, correlations.widen(call.correlationId)}, calls.symbol, calls.stream);
  if (after_launch(call, result)) return;
  // On a stream under capture, a launch makes a graph node and runs nothing.
  if ((result != 0 && !has_run_into_fault(result)) || calls.made_graph_node) {
    if (inject::Writer out; out) {
      out.write_detail(
          LaunchEnd{.correlation = correlations.widen(call.correlationId), .backend = Backend::kCuda});
    }
    return;
  }
  set_once(role == Role::kLaunchesGraph ? launched_graphs : launched_kernels);
  if (calls.loss) inject::report_loss(*calls.loss, 1);
}

bool repeats_outer_call(const CUpti_CallbackData& call, Role role) {
  // Code that is loaded lazily, inside a launch, is worth seeing on its own.
  return calls.depth > 0 && role != Role::kLoadsCode &&
         static_cast<uint32_t>(calls.open[calls.depth - 1].call.correlation) == call.correlationId;
}

void on_enter(const CUpti_CallbackData& call, const Function& function, inject::Api api, uint32_t key) {
  const bool matters = function.role > Role::kPolls && !repeats_outer_call(call, function.role);
  if (inject::is_call_wanted(api, matters) && calls.depth < calls.open.size()) {
    ThreadCalls::Open& open = calls.open[calls.depth++];
    open = {{.name = call.functionName,
             .arguments = call.functionParams,
             .correlation = correlations.widen(call.correlationId),
             .function = key % kCallbackIds,
             .api = api,
             .matters = matters},
            key};
    if (matters && function.dependency.event_at) open.awaited = awaited_by(call, function.dependency);
    inject::enter_call(open.call);
    if (function.transfers && calls.depth == 1)
      inject::attribute_call(open.call, transfer_of(call, function, key));
  }
  if (!is_launch(function.role)) return;
  begin_launch(call, function, calls.depth > 0 ? calls.open[calls.depth - 1].call.begin : inject::now());
  before_launch(call, function.role);
}

int32_t status_of(const CUpti_CallbackData& call, const Function& function) {
  const void* returned = function.returns_status ? call.functionReturnValue : nullptr;
  return returned != nullptr ? *static_cast<const int32_t*>(returned) : 0;
}

// The runtime's number for "not ready" is the driver's, and both take the event or stream first.
void on_query(const CUpti_CallbackData& call, const Function& function, inject::Api api) {
  const int32_t status = status_of(call, function);
  const std::optional<inject::EndedCall> loop = inject::note_query(
      {call.functionName, *static_cast<void* const*>(call.functionParams),
       correlations.widen(call.correlationId), api, status == CUDA_ERROR_NOT_READY, status});
  if (loop) write_dependency(call, function.dependency, *loop, awaited_by(call, function.dependency));
}

void on_exit(const CUpti_CallbackData& call, const Function& function, uint32_t key) {
  using Action = DependencyFunction::Action;
  const int32_t status = status_of(call, function);
  const Action action = status == 0 ? function.dependency.action : Action::kNone;
  if (is_launch(function.role)) end_launch(call, function.role, status);
  if (action == Action::kCreatesEvent) note_new_event(call);
  if (calls.depth == 0 || calls.open[calls.depth - 1].key != key) return;
  const ThreadCalls::Open& open = calls.open[calls.depth - 1];
  const Time end = inject::now();
  inject::leave_call(open.call, end, status);
  if (open.call.is_attributed && calls.overhead_turn.has_come())
    inject::add_launch_call(open.call.begin, end);
  if (action != Action::kNone && open.call.matters)
    write_dependency(call, function.dependency, {end, open.call.correlation, Backend::kCuda}, open.awaited);
  --calls.depth;
}

void on_call(const CUpti_CallbackData& call, CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  const Function& function = function_at(domain, id);
  const uint32_t key = domain * kCallbackIds + id;
  if (!function.is_needed) return;
  if (call.callbackSite == CUPTI_API_ENTER) {
    if (calls.nesting == calls.entered.size()) return;
    // A window can open between a runtime call and the driver call beneath it, so the outermost decides.
    if (calls.nesting == 0) calls.is_in_pause = !admit_call(call.correlationId);
    calls.entered[calls.nesting++] = key;
    if (calls.is_in_pause) return inject::guarded([&] { enter_in_pause(domain, id); });
    if (function.turning_point != TurningPoint::kNone) on_turning_point(call, function.turning_point);
    return on_enter(call, function, api_of(domain), key);
  }
  // It was entered with its callback off, or before gputap was there, as the call that started CUDA is.
  if (calls.nesting == 0) return note_unentered_call(call.correlationId);
  if (calls.entered[calls.nesting - 1] != key) return;
  const bool is_light = calls.is_in_pause && inject::light_period() != 0;
  if (function.role == Role::kPolls && calls.nesting == 1 && !is_light)
    on_query(call, function, api_of(domain));
  if (calls.is_in_pause) {
    --calls.nesting;
    return inject::guarded([&] { leave_in_pause(domain, id); });
  }
  if (function.turning_point != TurningPoint::kNone) on_turning_point(call, function.turning_point);
  on_exit(call, function, key);
  if (--calls.nesting != 0) return;
  dismiss_call();
  if (const int32_t status = status_of(call, function); status != 0) [[unlikely]] {
    note_failed_call(call, status);
  }
}

void follow_effect(const CUpti_CallbackData& call, const Function& function) {
  const bool is_done = call.callbackSite == CUPTI_API_EXIT && status_of(call, function) == 0;
  switch (function.effect) {
    case Effect::kNone:
      return;
    case Effect::kResumes:
    case Effect::kPauses:
      if (call.callbackSite == CUPTI_API_EXIT) inject::ask_to_pause(function.effect == Effect::kPauses);
      return;
    case Effect::kInstantiatesGraph:
      if (call.callbackSite == CUPTI_API_ENTER) before_instantiating(call);
      if (is_done) after_instantiating(call);
      return;
    case Effect::kUpdatesGraph:
      if (is_done) after_graph_update(call);
      return;
    case Effect::kReplaysGraph:
      if (call.callbackSite == CUPTI_API_ENTER) calls.made_graph_node = false;
      if (is_done && !calls.made_graph_node)
        replay_collectives(call, function.is_needed && !calls.is_in_pause);
      return;
    case Effect::kDestroysGraph:
      if (call.callbackSite == CUPTI_API_ENTER) before_destroying_graph(call);
      return;
    case Effect::kMakesNodesOptional:
      return allow_empty_graphs();
    case Effect::kManagesMemory:
      if (call.callbackSite == CUPTI_API_ENTER) trace_page_migration();
      return;
    case Effect::kCreatesGreenContext:
      if (is_done)
        note_green_context(*static_cast<const cuGreenCtxCreate_params*>(call.functionParams)->phCtx);
      return;
  }
}

void on_fatal_error(const CUpti_StateData& state) {
  set_deaf(true);
  const char* message = state.notification.message;
  inject::report_gap(std::string("CUPTI shut itself down, so later CUDA work is missing: ") +
                     (message != nullptr ? message : "it gave no reason"));
}

}  // namespace

void enable_lasting_callbacks() {
  enable_effect_callbacks();
  for (CUpti_CallbackId id = 1; id <= kNodeParametersSet; ++id) {
    if (is_about_graph_node(id)) cupti.cuptiEnableCallback(1, cupti.subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
  }
  // CUPTI has this domain from 12.3 on.
  cupti.cuptiEnableCallback(1, cupti.subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR);
}

bool needs_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  switch (domain) {
    case CUPTI_CB_DOMAIN_DRIVER_API:
      return id < kCallbackIds &&
             (function_at(domain, id).is_needed || function_at(domain, id).effect != Effect::kNone);
    case CUPTI_CB_DOMAIN_RUNTIME_API:
      return id < kCallbackIds && function_at(domain, id).is_needed;
    case CUPTI_CB_DOMAIN_RESOURCE:
      return is_about_graph_node(id) || (id == CUPTI_CBID_RESOURCE_MODULE_LOADED && is_inspecting());
    default:
      return domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR;
  }
}

void on_callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (!needs_callback(domain, id)) return;
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    calls.made_graph_node = calls.made_graph_node || id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED;
    if (!is_about_graph_node(id)) return;
    const void* graph = static_cast<const CUpti_ResourceData*>(data)->resourceDescriptor;
    inject::WorkOrigin origin = calling_origin();
    origin.frame = nvtx::stack_of_kernel(origin.frame);
    note_graph_node(id, *static_cast<const CUpti_GraphData*>(graph),
                    {origin, calls.start, calls.is_launching, calls.is_launching ? calls.symbol : nullptr,
                     calls.is_launching ? calls.stream : std::nullopt});
  } else if (domain == CUPTI_CB_DOMAIN_STATE) {
    inject::guarded([&] { on_fatal_error(*static_cast<const CUpti_StateData*>(data)); });
  } else if (!inject::on_collector_thread()) {
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    on_call(call, domain, id);
    if (const Function& function = function_at(domain, id); function.effect != Effect::kNone)
      inject::guarded([&] { follow_effect(call, function); });
  }
}

[[gnu::hot]] ClaimedCall::ClaimedCall()
    : is_outermost_(calls.nesting == 0), is_cuptis_(is_outermost_ ? claim_call() : !calls.is_in_pause) {}

[[gnu::hot]] ClaimedCall::~ClaimedCall() {
  if (is_outermost_) release_claim();
}

RecentLaunches take_recent_launches() {
  return {launched_kernels.exchange(false), launched_graphs.exchange(false)};
}

void set_deaf(bool deaf) { is_deaf.store(deaf, std::memory_order_relaxed); }

}  // namespace gputap::cuda

// The calls that give a device work: kernels, graphs, copies and fills.

#include <optional>

#include "base/mix.h"
#include "base/system.h"
#include "base/words.h"
#include "inject/backends/common/api_call.h"
#include "inject/backends/cuda/driver.h"
#include "inject/backends/cuda/launch_shape.h"
#include "inject/backends/cuda/light/functions.h"
#include "inject/backends/cuda/light/repeated_work.h"
#include "inject/backends/cuda/light/streams.h"
#include "inject/backends/cuda/light/transfers.h"
#include "inject/backends/cuda/sole_launch.h"
#include "inject/backends/nccl/calls.h"
#include "inject/backends/nccl/graphs.h"
#include "inject/backends/nvtx/xla.h"

namespace gputap::cuda::light {
namespace {

// Then every launch waits for its kernel, and so for a gate.
bool do_launches_block() {
  static const bool blocks = environment_value("CUDA_LAUNCH_BLOCKING") == "1";
  return blocks;
}

// The graph into which the stream is being captured, if it is. It is null where the capture was spoilt.
std::optional<CUgraph> capture_of(CUstream stream) {
  static constinit DriverFunction<CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*,
                                  const CUgraphNode**, size_t*>
      get_info("cuStreamGetCaptureInfo_v2");
  if (!streams().has_captures()) [[likely]] {
    return std::nullopt;
  }
  const OwnCalls own;
  CUstreamCaptureStatus status{};
  CUgraph graph = nullptr;
  // It fails for the legacy stream where that would join a capture, and so will the program's call.
  if (!get_info(stream, &status, nullptr, &graph, nullptr, nullptr)) return nullptr;
  return status != CU_STREAM_CAPTURE_STATUS_NONE ? std::optional(graph) : std::nullopt;
}

class WorkCall {
 public:
  explicit WorkCall(const DriverCall& call) : call_(call) {}

  void begin();
  void end(CUresult result);
  void note_in(Routine& routine, uint64_t cue) const;

 private:
  bool is_kernel() const { return call_.function.action < Action::kLaunchGraph; }
  bool is_graph() const { return call_.function.action == Action::kLaunchGraph; }
  void read_launch();
  Stream::Handling describe();
  void announce();
  void note_collectives();

  const DriverCall& call_;
  cuLaunchKernel_params launch_{};
  Start start_{};
  bool is_cooperative_ = false;
  CUstream handle_ = nullptr;
  std::optional<CUgraph> capture_;
  // Null where the work is not followed.
  Stream* stream_ = nullptr;
  KernelFacts facts_;
  inject::ApiCall begun_;
  Work work_;
  std::optional<Stream::Ticket> ticket_;
  Stream::Kind* kind_ = nullptr;
};

void WorkCall::read_launch() {
  if (call_.function.action != Action::kLaunchWithConfig) {
    const auto size = [&](size_t place) { return call_.at<unsigned>(place); };
    launch_ = {call_.at<CUfunction>(0), size(1), size(2), size(3), size(4), size(5), size(6), size(7),
               call_.at<CUstream>(8)};
    is_cooperative_ = call_.function.action == Action::kLaunchCooperative;
    return;
  }
  const cuLaunchKernelEx_params given{call_.at<const CUlaunchConfig*>(0), call_.at<CUfunction>(1)};
  launch_ = launch_parameters(true, &given);
  start_ = start_of(given.config);
  is_cooperative_ = is_cooperative(given.config);
}

Stream::Handling WorkCall::describe() {
  using enum Stream::Handling;
  if (is_graph()) {
    const char* name = name_of_graph(call_.at<CUgraphExec>(0));
    // Its first nodes run while the call still queues the rest.
    work_ = {.record = Dispatch(), .name = name, .key = std::bit_cast<uintptr_t>(name), .may_block = true};
    return kNoGate;
  }
  if (!is_kernel()) {
    work_ = transfer_of(call_);
    const Action action = call_.function.action;
    const bool stays_on_device = action == Action::kCopyOnDevice || action >= Action::kFill;
    return stays_on_device && contains(call_.function.symbol, "Async") && !do_launches_block() ? kUsual
                                                                                               : kNoGate;
  }
  facts_ = facts_of(launch_.f, stream_->context());
  work_ = {.record = dispatch_of_shape(launch_, 0),
           .name = facts_.name,
           .key = key_of_launch(launch_),
           .may_block = do_launches_block(),
           .loads_code = !facts_.is_loaded};
  if (!facts_.is_loaded || facts_.communicates || nccl::is_in_call()) return kAlwaysTimed;
  if (start_ == Start::kEarly) return kStartsEarly;
  return is_cooperative_ || work_.may_block ? kNoGate : kUsual;
}

void WorkCall::announce() {
  if (!is_graph()) inject::attribute_call(begun_, {work_.key, is_kernel()});
  // One kernel and grid can serve products of different depths, and a handle can pass to another kernel.
  work_.key = mix(work_.key, begun_.signature, std::bit_cast<uintptr_t>(work_.name));
  if (is_kernel() || is_graph())
    write_launch(begun_, work_.name, nvtx::stack_of_kernel(begun_.frame), start_);
}

void WorkCall::begin() {
  if (is_kernel()) read_launch();
  handle_ = is_kernel() ? call_.named(launch_.hStream) : call_.stream();
  capture_ = capture_of(handle_);
  Stream* const stream = streams().find(handle_);
  if (!call_.is_recorded) {
    if (stream == nullptr || capture_) return;
    stream->mark_tail();
    return stream->note_obstacle();
  }
  begun_ = begin_call(call_);
  // The driver will refuse the call too.
  if (stream == nullptr || (is_kernel() && launch_.f == nullptr)) return;
  stream_ = stream;
  const Stream::Handling handling = describe();
  announce();
  if (capture_) return;
  // The host is about to wait, and would be too late to see when the work ahead ends.
  if (work_.may_block && !is_graph()) stream_->mark_tail();
  work_.called_ns = clock_ns();
  ticket_ = stream_->begin_work(work_.key, handling);
}

void WorkCall::note_collectives() {
  if (is_kernel() && call_.is_recorded && nccl::awaits_kernel()) {
    if (!capture_)
      return nccl::note_kernel({Backend::kCuda, begun_.correlation}, work_.name, launch_.hStream);
    nccl::add_captured(std::bit_cast<uintptr_t>(*capture_),
                       {0, nccl::take_captured(work_.name, launch_.hStream)});
  }
  if (!is_graph() || capture_ || !nccl::has_graphs()) return;
  // They are numbered in a window too. With a node, they do not make the whole graph a collective.
  uint64_t node = 0;
  for (const nccl::CapturedKernel& kernel : nccl::replay(call_.words[0])) {
    if (call_.is_recorded)
      nccl::write(kernel.requests, {Backend::kCuda, begun_.correlation, ++node}, inject::now());
  }
}

void WorkCall::end(CUresult result) {
  const bool has_run = ticket_ && result == CUDA_SUCCESS;
  if (has_run) {
    work_.queued_ns = work_.may_block ? work_.called_ns : clock_ns();
    std::visit([&](auto& record) { record.correlation = begun_.correlation; }, work_.record);
  }
  if (has_run && is_kernel()) {
    if (!facts_.is_loaded) facts_ = note_loaded(launch_.f, stream_->context());
    auto& kernel = std::get<Dispatch>(work_.record);
    kernel.lds_bytes = facts_.static_shared_bytes.value_or(0) + launch_.sharedMemBytes;
    kernel.scratch_bytes = facts_.local_bytes;
    kernel.vector_registers = facts_.registers;
  }
  if (ticket_) kind_ = stream_->end_work(*ticket_, has_run ? &work_ : nullptr);
  if (result == CUDA_SUCCESS) note_collectives();
  if (!has_run && stream_ != nullptr && (is_kernel() || is_graph())) write_refusal(begun_, result);
  end_call(call_, begun_, result);
}

void WorkCall::note_in(Routine& routine, uint64_t cue) const {
  const std::optional<inject::LearnedPlace> place = ticket_ ? inject::settled_place() : std::nullopt;
  if (!place) return routine.lose_track();
  routine.note(cue, {.stream = stream_,
                     .kind = kind_,
                     .kernel = is_kernel() ? work_.name : nullptr,
                     .origin = {begun_.frame, begun_.signature},
                     .start = start_,
                     .place = *place});
}

[[gnu::noinline]] CUresult give_new_work(const DriverCall& call, Routine* routine, uint64_t cue) {
  if (routine != nullptr) routine->catch_up();
  WorkCall work(call);
  inject::guarded([&] { work.begin(); });
  const CUresult result = call.pass_on();
  inject::guarded([&] {
    work.end(result);
    if (routine != nullptr) work.note_in(*routine, cue);
  });
  return result;
}

}  // namespace

[[gnu::hot]] CUresult give_work(const DriverCall& call) {
  auto* const routine = inject::per_thread<Routine>();
  const Time time = inject::now();
  const uint64_t cue = cue_of(call, time);
  Routine::Entry* const entry = routine != nullptr ? routine->expected(cue) : nullptr;
  if (entry == nullptr || !entry->stream->begin_repeat(*entry->kind, entry->start == Start::kEarly))
      [[unlikely]] {
    return give_new_work(call, routine, cue);
  }
  routine->advance(*entry);
  const CUresult result = repeat_work(call, time, *entry);
  routine->prefetch_kind();
  return result;
}

}  // namespace gputap::cuda::light

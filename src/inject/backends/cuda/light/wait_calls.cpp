// The calls that order work, or wait for it.

#include <memory>
#include <vector>

#include "inject/backends/common/polling.h"
#include "inject/backends/cuda/dependencies.h"
#include "inject/backends/cuda/light/driver_call.h"
#include "inject/backends/cuda/light/streams.h"
#include "inject/backends/cuda/sole_launch.h"

namespace gputap::cuda::light {
namespace {

class WaitCall {
 public:
  explicit WaitCall(const DriverCall& call) : call_(call), action_(call.function.action) {}

  void begin();
  void end(CUresult result);

 private:
  CUevent event() const { return call_.at<CUevent>(action_ == Action::kWaitForEvent ? 1 : 0); }
  void mark_context();
  void write_dependency(const inject::EndedCall& ended);

  const DriverCall& call_;
  Action action_;
  // Null under capture, where a record or a wait only shapes the graph.
  Stream* stream_ = nullptr;
  uint64_t marks_ = 0;
  // Of a wait for a whole context.
  Maybe32 device_;
  std::vector<std::pair<std::shared_ptr<Stream>, uint64_t>> marked_;
  uint64_t awaited_ = 0;
  inject::ApiCall begun_;
};

bool is_being_captured(CUstream stream) {
  if (!streams().has_captures()) return false;
  const OwnCalls own;
  return is_capturing(stream);
}

void WaitCall::mark_context() {
  const OwnCalls own;
  CUcontext context = action_ == Action::kAwaitContext ? call_.at<CUcontext>(0) : nullptr;
  if (context == nullptr) context = current_context();
  if (context == nullptr) return;
  device_ = device_in(context);
  marked_ = streams().mark_all_in(context);
}

void WaitCall::begin() {
  using enum Action;
  begun_ = begin_call(call_);
  if (action_ == kAwaitEvent || action_ == kQueryEvent || action_ == kWaitForEvent)
    awaited_ = event_records().latest(event());
  if (action_ == kAwaitContext || action_ == kAwaitCurrentContext) return mark_context();
  if (call_.function.stream_at < 0 || is_being_captured(call_.stream())) return;
  stream_ = streams().find(call_.stream());
  // A query adds nothing to its stream, and nor may gputap beside it.
  if (stream_ != nullptr && action_ != kQueryStream) marks_ = stream_->mark_tail();
}

void WaitCall::write_dependency(const inject::EndedCall& ended) {
  using enum Action;
  const auto write = [&](const auto& row) { inject::write_dependency(ended, row); };
  if (action_ == kAwaitEvent || action_ == kQueryEvent)
    return write(Synchronization{.awaited = awaited_, .scope = WaitScope::kEvent});
  if (device_) return write(Synchronization{.agent = device_, .scope = WaitScope::kDevice});
  if (stream_ == nullptr) {
    if (action_ == kRecordEvent) event_records().forget(event());
    return;
  }
  const uint32_t agent = stream_->context().device().value_or(0);
  if (action_ == kAwaitStream || action_ == kQueryStream) {
    write(Synchronization{.agent = agent, .queue = stream_->queue(), .scope = WaitScope::kQueue});
  } else if (action_ == kRecordEvent) {
    write(EventRecord{.agent = agent, .queue = stream_->queue()});
    event_records().note(event(), ended.correlation);
  } else if (action_ != kHoldStream) {
    write(StreamWait{.awaited = awaited_, .agent = agent, .queue = stream_->queue()});
  }
}

void WaitCall::end(CUresult result) {
  using enum Action;
  if (result == CUDA_SUCCESS) {
    // A wait can be what brings its stream into a capture.
    if (stream_ != nullptr && action_ == kWaitForEvent && is_being_captured(call_.stream()))
      stream_ = nullptr;
    if (stream_ != nullptr && action_ >= kWaitForEvent) stream_->note_obstacle();
    if (stream_ != nullptr && action_ == kAwaitStream) stream_->note_drained(marks_);
    for (const auto& [stream, marks] : marked_) stream->note_drained(marks);
  }
  const Time end = end_call(call_, begun_, result);
  if (!call_.is_recorded || !inject::are_dependencies_wanted()) return;
  if (begun_.matters) {
    if (result == CUDA_SUCCESS) write_dependency({end, begun_.correlation, Backend::kCuda});
  } else if (const std::optional<inject::EndedCall> loop =
                 inject::note_query({begun_.name, call_.at<void*>(0), begun_.correlation, begun_.api,
                                     result == CUDA_ERROR_NOT_READY, result})) {
    write_dependency(*loop);
  }
}

}  // namespace

[[gnu::noinline]] CUresult order_work(const DriverCall& call) {
  WaitCall wait(call);
  inject::guarded([&] { wait.begin(); });
  const CUresult result = call.pass_on();
  inject::guarded([&] { wait.end(result); });
  return result;
}

}  // namespace gputap::cuda::light

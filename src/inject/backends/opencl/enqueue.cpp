#include "inject/backends/opencl/enqueue.h"

#include "inject/backends/common/polling.h"

namespace gputap::opencl {

uint64_t next_dispatch_id() {
  static std::atomic<uint64_t> last{0};
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

Enqueue::Enqueue(std::shared_ptr<Queue> queue, WaitList waits, cl_event* event)
    : waits_(waits), application_event_(event) {
  inject::note_launching_thread();
  command_.record = Copy{};
  command_.correlation = claim_correlation();
  if (is_wanted_) queue_ = std::move(queue);
}

Enqueue::Enqueue(cl_command_queue handle, WaitList waits, cl_event* event)
    : Enqueue(std::shared_ptr<Queue>(), waits, event) {
  if (is_wanted_) queue_ = find_queue(handle);
}

void Enqueue::announce(cl_kernel kernel, const char* otherwise, uint64_t shape) {
  if (queue_ == nullptr) return;
  command_.record = Dispatch{};
  inject::guarded([&] {
    command_.kernel_name =
        kernel != nullptr ? query_text(target.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME) : otherwise;
  });
  const inject::WorkOrigin origin = claim_origin({mix(shape, reinterpret_cast<uintptr_t>(kernel)), true});
  if (inject::Writer out; out) {
    out.write_detail(Launch{.time = inject::now(),
                            .correlation = command_.correlation,
                            .name = out.text(command_.kernel_name),
                            .backend = Backend::kOpenCl,
                            .frame = origin.frame,
                            .signature = origin.signature});
  }
}

cl_event* Enqueue::begin() {
  if (queue_ == nullptr) return application_event_;
  command_.call_begin = inject::now();
  return application_event_ != nullptr ? application_event_ : &command_.event;
}

void Enqueue::give_up() {
  inject::report_loss(LossCause::kNoTimes, 1);
  if (application_event_ != nullptr) note_event(*application_event_, 0);
}

void Enqueue::write_dependencies(uint64_t correlation, bool blocking) const {
  if (!inject::are_dependencies_wanted()) return;
  if (waits_.count != 0 || blocking) {
    const inject::EndedCall call = ended(correlation);
    write_queue_waits(call, *queue_, waits_);
    if (blocking) {
      write_host_waits(call, waits_);
      inject::write_dependency(call, Synchronization{.awaited = correlation, .scope = WaitScope::kEvent});
    }
  }
  if (application_event_ != nullptr) note_event(*application_event_, correlation);
}

void Enqueue::hand_over(bool blocking) {
  const uint64_t correlation = command_.correlation;
  if (application_event_ != nullptr) {
    command_.event = *application_event_;
    target.clRetainEvent(command_.event);
  }
  inject::guarded([&] { queue_->add(std::move(command_)); });
  if (blocking) queue_->harvest();
  write_dependencies(correlation, blocking);
}

}  // namespace gputap::opencl

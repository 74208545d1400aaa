#include "backends/opencl/enqueue.h"

#include "agent/polling.h"

namespace gputap::opencl {

Enqueue::Enqueue(cl_command_queue handle, cl_event* event) : application_event_(event) {
  agent::note_launching_thread();
  command_.record = Copy{};
  command_.correlation = claim_correlation();
  if (is_wanted_) agent::guarded([&] { queue_ = find_queue(handle); });
}

cl_event* Enqueue::begin() {
  if (queue_ == nullptr) return application_event_;
  command_.call_begin = agent::now();
  return application_event_ != nullptr ? application_event_ : &command_.event;
}

void Enqueue::hand_over(bool blocking) {
  if (application_event_ != nullptr) {
    command_.event = *application_event_;
    target.clRetainEvent(command_.event);
  }
  agent::guarded([&] { queue_->add(std::move(command_)); });
  if (blocking) queue_->harvest();
}

}  // namespace gputap::opencl

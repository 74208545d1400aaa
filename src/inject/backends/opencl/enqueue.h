// What all the clEnqueue* hooks share.
#pragma once

#include "base/mix.h"
#include "inject/backends/opencl/dependencies.h"
#include "inject/backends/opencl/queue.h"
#include "inject/core/agent.h"

namespace gputap::opencl {

uint64_t next_dispatch_id();

// Follows one command from the call that enqueues it.
class Enqueue {
 public:
  // `event` is the application's own parameter, and may be null.
  Enqueue(cl_command_queue handle, WaitList waits, cl_event* event);
  Enqueue(std::shared_ptr<Queue> queue, WaitList waits, cl_event* event);

  // Null in a pause, and for a queue that gputap did not see created.
  const Queue* queue() const { return queue_.get(); }

  // Makes it a kernel, which is called `otherwise` where `kernel` is null. The launch is written before the
  // runtime is called, because some run the kernel within the call. `shape` is its first size.
  void announce(cl_kernel kernel, const char* otherwise, uint64_t shape = 0);

  // Call it last before the runtime, and pass the result in place of the application's parameter.
  cl_event* begin();

  // Call it first after the runtime. `describe` is called on success alone, so it may trust the arguments.
  template <class Describe>
  cl_int end(cl_int status, bool blocking, Describe&& describe) {
    if (queue_ == nullptr) {
      if (status == CL_SUCCESS && is_wanted_) give_up();
      return status;
    }
    command_.call_end = inject::now();
    if (status == CL_SUCCESS) {
      describe(command_);
      hand_over(blocking);
    } else {
      end_launch(command_);
    }
    return status;
  }

 private:
  void give_up();
  void hand_over(bool blocking);
  void write_dependencies(uint64_t correlation, bool blocking) const;

  bool is_wanted_ = is_command_wanted();
  std::shared_ptr<Queue> queue_;
  WaitList waits_;
  cl_event* application_event_;
  Command command_;
};

}  // namespace gputap::opencl

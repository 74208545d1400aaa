// OpenCL's wait lists, markers and waits. An event stands for its command, and a marker's for a record.
#pragma once

#include <CL/cl_icd.h>

#include <cstdint>
#include <span>

#include "inject/backends/opencl/queue.h"
#include "inject/core/dependencies.h"

namespace gputap::opencl {

// As the application gave it, so it can be trusted only once the call has succeeded.
struct WaitList {
  std::span<const cl_event> events() const { return {list, count}; }

  cl_uint count = 0;
  const cl_event* list = nullptr;
};

// The correlation of the call that the application is making, where its dependencies are wanted. Else 0.
uint64_t claim_dependent_call();
inject::EndedCall ended(uint64_t correlation);

// `correlation` is 0 for the event of a command that is not in the trace.
void note_event(cl_event event, uint64_t correlation);

// These are for calls that have succeeded.
void write_queue_waits(const inject::EndedCall& call, const Queue& queue, WaitList waits);
void write_host_waits(const inject::EndedCall& call, WaitList waits);

}  // namespace gputap::opencl

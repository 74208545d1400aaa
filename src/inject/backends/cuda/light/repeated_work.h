// The short way for a piece of work that its thread's routine expects.
#pragma once

#include "inject/backends/cuda/light/driver_call.h"
#include "inject/backends/cuda/light/routine.h"

namespace gputap::cuda::light {

// Of a call that gives work at that time. 0 where it must go the long way.
uint64_t cue_of(const DriverCall& call, Time time) noexcept;

// Records the call as that entry, and passes it on.
CUresult repeat_work(const DriverCall& call, Time time, const Routine::Entry& entry);

}  // namespace gputap::cuda::light

// Counts the chosen kernels, or samples the devices, as inject::counting() says.
//
// Tracing adds instructions to a kernel, so it is off while a pass is open, and a counted kernel's record is
// made here. Any other launch must therefore end the pass first, and keep the next from beginning meanwhile.
#pragma once

#include <cupti.h>

#include <cstdint>

#include "inject/backends/cuda/function_roles.h"
#include "inject/backends/cuda/sole_launch.h"
#include "inject/core/collector.h"

namespace gputap::cuda {

// On the launching thread, around each launch. The second says whether the kernel was counted.
void before_launch(const CUpti_CallbackData& call, Role role);
bool after_launch(const CUpti_CallbackData& call, int32_t status);

void on_turning_point(const CUpti_CallbackData& call, TurningPoint point);

// On the collector thread.
void collect_counters(inject::Round round);
void settle_counters();

}  // namespace gputap::cuda

#pragma once

#include <cupti.h>

#include "schema/records.h"

namespace gputap::cuda {

// Of any of the driver's functions that launch a kernel.
cuLaunchKernel_params launch_parameters(const char* function, const void* parameters);
cuLaunchKernel_params launch_parameters(bool has_config, const void* parameters);
// A hash of its kernel and shape.
uint64_t key_of_launch(const cuLaunchKernel_params& launch);
// Both take null.
Start start_of(const CUlaunchConfig* config);
bool is_cooperative(const CUlaunchConfig* config);
// A launch takes a CUfunction or a CUkernel.
Maybe32 attribute_of(CUfunction function, CUfunction_attribute which, uint32_t device);
Dispatch dispatch_of_shape(const cuLaunchKernel_params& launch, uint32_t device);

// What an activity record would say of a kernel, apart from its times, taken from the call that launched it.
Dispatch dispatch_of_launch(const CUpti_CallbackData& call, uint32_t device);

}  // namespace gputap::cuda

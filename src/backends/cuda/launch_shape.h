#pragma once

#include <cupti.h>

#include "schema/records.h"

namespace gputap::cuda {

// What an activity record would say of a kernel, apart from its times, taken from the call that launched it.
Dispatch dispatch_of_launch(const CUpti_CallbackData& call, uint32_t device);

}  // namespace gputap::cuda

// Memory that a program creates and maps itself, as PyTorch's expandable segments and NCCL do. CUPTI has no
// records of it, so these come from the calls.
#pragma once

#include <cupti.h>

#include "backends/cuda/function_roles.h"

namespace gputap::cuda {

// After a call that succeeded. Any thread.
void follow_mapped_memory(Effect effect, const CUpti_CallbackData& call);

}  // namespace gputap::cuda

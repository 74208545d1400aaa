#pragma once

#include "model/model.h"

namespace gputap::analysis {

// Where a process's Python stayed from `since_ns` on, and not where a signal or its exit took it later. 0
// where no sample shows it in the user's code.
model::StackId standstill_of(const model::Model& model, uint32_t process, uint64_t since_ns);

}  // namespace gputap::analysis

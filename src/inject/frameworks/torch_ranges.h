#pragma once

#include "inject/frameworks/torch_abi.h"

namespace gputap::inject::torch {

// PyTorch's record_function, with which optimizers, data loaders and users mark their parts. Any thread.
void start_range(const Record* record, const char* name);
void end_range(const Record* record);

}  // namespace gputap::inject::torch

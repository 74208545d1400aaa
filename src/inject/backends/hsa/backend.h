// The back end for AMD GPUs: a tool of the HSA runtime, with HIP's hooks above it.
#pragma once

#include "inject/core/collector.h"

namespace gputap::hsa {

extern const inject::Collector kCollector;

// The runtime is about to offer its tables to rocprofiler-sdk, which it does before it loads any tool.
void go_beneath_sdk(void* table);

}  // namespace gputap::hsa

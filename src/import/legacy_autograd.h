// What torch.autograd.profiler wrote before Kineto: each operator on the host, and again on the device, where
// it is the time between two CUDA events and no kernel.
#pragma once

#include <string>

#include "base/progress.h"
#include "import/trace_builder.h"

namespace gputap::formats {

void import_legacy_autograd(const std::string& path, TraceBuilder& trace, const Progress& progress);

}  // namespace gputap::formats

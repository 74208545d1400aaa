// From what the user asks to see inside kernels to a plan for this machine's GPUs, before the command starts.
#pragma once

#include <span>
#include <string_view>

#include "record/setup/counter_setup.h"

namespace gputap::record {

// The flags that hold AMD's settings, which are rocprofv3's. Input files' keys become these too.
struct ThreadTraceFlag {
  std::string_view name;
  std::string_view help;
};
std::span<const ThreadTraceFlag> thread_trace_flags();

// Both throw counters::UsageError.
void check_warp_patching();
void plan_inspection(const CounterArguments& arguments, CountingGpus& gpus, RecordOptions& options);

}  // namespace gputap::record

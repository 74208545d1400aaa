// The callbacks of rocprofiler_set_hsa_callbacks. Any thread.
#pragma once

#include "compat/rocprofiler_v1/library.h"

namespace gputap::rocprofiler_v1 {

void set_hsa_callbacks(rocprofiler_hsa_callbacks_t callbacks, void* argument);
// After the settings have changed.
void update_hsa_callbacks();

void report_submission(const PacketInfo& packet);
void report_code(const LoadedCode& code);

}  // namespace gputap::rocprofiler_v1

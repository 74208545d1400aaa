// Calls that fail because of the device: after a fault, or for lack of its memory.
#pragma once

#include <cupti.h>

#include <cstdint>

#include "schema/records.h"

namespace gputap::cuda {

// Before CUPTI has its buffers.
void choose_fault_detail();

// Says whether it is the first.
bool record_fault(FaultKind kind);

// At the end of the call that the program made.
void note_failed_call(const CUpti_CallbackData& call, int32_t status);

// Whether a launch that ended so has run its kernel, which is then the one at fault.
bool has_run_into_fault(int32_t status);

bool has_faulted();
// Of a kernel or graph whose record came without times after a fault.
void note_aborted(const Dispatch& work);

}  // namespace gputap::cuda

// The findings for a job that ran out of memory, or whose device faulted.
#pragma once

#include "report/wording.h"

namespace gputap::report {

// Each is of the first, and counts the others.
FindingText out_of_memory_text(const analysis::MemoryAnswers& memory);
FindingText fault_text(std::span<const analysis::DeviceFault> faults, const ShortNames& names);

}  // namespace gputap::report

// Return addresses, from the unwinding tables. The recorder gives them their names.
#pragma once

#include <optional>
#include <span>

#include "inject/stacks/raw_frame.h"

namespace gputap::inject::native {

// Innermost first, without the agent's own. They end before the first in the module whose code holds `stop`,
// which may be null.
size_t walk(std::span<RawFrame> frames, const void* stop);
// Its module, and its address in that file. Absent for code that was made at run time.
std::optional<FrameText> describe(const RawFrame& frame);

}  // namespace gputap::inject::native

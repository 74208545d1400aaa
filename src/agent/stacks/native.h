// Return addresses, from the unwinding tables. The recorder gives them their names.
#pragma once

#include <optional>
#include <span>

#include "agent/stacks/raw_frame.h"

namespace gputap::agent::native {

// Innermost first, without the agent's own. With `ends_at_python`, the interpreter's are left to its own
// walk.
size_t walk(std::span<RawFrame> frames, bool ends_at_python);
// Its module, and its address in that file. Absent for code that was made at run time.
std::optional<FrameText> describe(const RawFrame& frame);

}  // namespace gputap::agent::native

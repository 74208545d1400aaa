// Reads CPython's frames without its lock and without running its code, so it knows each version's layout.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "agent/stacks/raw_frame.h"

namespace gputap::agent::python {

// A thread's own frames stand still while it is inside a call. Another's can be freed at any moment, so the
// kernel copies them, and gives an error where a plain read would crash.
enum class Owner : uint8_t { kThisThread, kOtherThread };

// Such as "3.12.3". Empty in a program that is not Python.
std::string version();
// Whether that version can be read. Nothing below may be used otherwise.
bool choose_layout(std::string_view version);

// 0 where the thread has never run Python, or the interpreter has ended.
uintptr_t this_thread_state();
// Innermost first. Gives how many, or nothing where the frames made no sense.
std::optional<size_t> walk(uintptr_t thread_state, Owner owner, std::span<RawFrame> frames);
// Absent for a frame of the interpreter's own, which has no line.
std::optional<FrameText> describe(const RawFrame& frame, Owner owner);

// An address in the interpreter's code, or null.
const void* interpreter_address();

}  // namespace gputap::agent::python

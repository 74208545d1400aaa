#pragma once

namespace gputap::inject::torch {

// Around a backward pass, on the thread that waits for it. An exception leaves the second out.
void begin_backward_pass() noexcept;
void end_backward_pass() noexcept;

}  // namespace gputap::inject::torch

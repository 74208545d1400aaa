// As much of libtorch_cpu.so as gputap's observer meets, for ThreadSanitizer and for layouts that no release
// has.
#pragma once

#include <cstdint>
#include <functional>

namespace gputap::test::torch {

// Runs `body` as an operator on one float tensor of that length. Gives its sequence number.
int64_t run_operator(const char* name, int64_t length, const std::function<void()>& body);
void run_backward_node(const char* name, int64_t sequence, const std::function<void()>& body);

// For which a callback was on.
uint64_t observed_operators();

}  // namespace gputap::test::torch

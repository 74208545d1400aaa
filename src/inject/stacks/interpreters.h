// The Pythons in this process that can be read: the one that it was linked with, or those that it loads.
#pragma once

#include <span>

#include "inject/stacks/python.h"

namespace gputap::inject::python {

// They stay loaded and in place for good.
std::span<const Interpreter* const> interpreters();

// Gives false for a program that was not linked with Python.
bool find_linked_interpreter();
// Takes in those that have been loaded and started since the last time. Quick where there are none.
void find_loaded_interpreters();

}  // namespace gputap::inject::python

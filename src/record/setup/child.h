#pragma once

#include <functional>
#include <string>

namespace gputap::record {

// Runs `work` in a process of its own, and waits. What goes wrong is told, with `what` for its name.
bool succeeds_in_child(const std::string& what, const std::function<void()>& work);

}  // namespace gputap::record

#pragma once

namespace gputap::inject {

// Begins to observe the frameworks that the process has loaded. inject/frameworks defines it. It runs their
// code, so call it where none of that is under way: at their import, or on the collector thread.
void look_for_frameworks();

}  // namespace gputap::inject

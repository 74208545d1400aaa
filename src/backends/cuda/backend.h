#pragma once

namespace gputap::cuda {

// Starts the back end, once, on `library` or else the best libcupti there is. Where it cannot, it says why.
// Returns the library in use, or null.
void* start_backend(void* library) noexcept;

// For the C API, where no variable has the driver load the agent. Starts the driver, if there is one.
void start_for_listener();
// Enables the callbacks that a listener has come to want.
void follow_demand();

}  // namespace gputap::cuda

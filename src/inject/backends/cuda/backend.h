#pragma once

#include <cstdint>
#include <optional>

namespace gputap::cuda {

// Starts the back end, once, on `library` or else the best libcupti there is. Where it cannot, it says why.
// Returns the library in use, or null.
void* start_backend(void* library) noexcept;

// Null where the back end is not running.
void* library_in_use();

// The number that records have for a CUstream.
std::optional<uint64_t> queue_of_stream(void* stream) noexcept;

// For the C API, where no variable has the driver load the agent. Starts the driver, if there is one.
void start_for_listener();
// Enables the callbacks that a listener has come to want.
void follow_demand();
// Writes all that has been counted, and follows a change of agent::counting().
void settle_counters();

}  // namespace gputap::cuda

#pragma once

namespace gputap::cuda {

// Starts the back end, once, on `library` or else the best libcupti there is. Where it cannot, it says why.
// Returns the library in use, or null.
void* start_backend(void* library) noexcept;

}  // namespace gputap::cuda

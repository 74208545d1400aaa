#pragma once

#include <cstdint>
#include <optional>

#include "inject/core/collector.h"

namespace gputap::cuda {

extern const inject::Collector kCollector;

// Starts the back end, once, on `library` or else the best libcupti there is. Where it cannot, it says why.
// Returns the library in use, or null.
void* start_backend(void* library) noexcept;

// Null where the back end is not running.
void* library_in_use();

// The number that records have for a CUstream.
std::optional<uint64_t> queue_of_stream(void* stream) noexcept;

}  // namespace gputap::cuda

// Follows each thread's calls of NCCL and RCCL to the kernels that they launch. Hold no Writer.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "inject/backends/nccl/requests.h"
#include "inject/core/host.h"

namespace gputap::nccl {

// An ncclResult_t. A communicator that does not block leaves the launch to a thread of its own.
enum class Result : int { kSuccess = 0, kSystemError = 2, kInProgress = 7 };

namespace detail {

// The library calls its own functions too, and only the outermost counts.
inline GPUTAP_THREAD_LOCAL uint32_t depth = 0;
inline std::atomic<bool> has_submitted{false};

}  // namespace detail

// For the library's entry points. Each `enter` is followed by one `leave`.

inline bool is_in_call() { return detail::depth != 0; }
bool is_in_group();
// Ahead of the request that it is for, since it may give the size.
void take_pytorchs_note(Group& group);
void enter(std::optional<Request> request) noexcept;
void enter_group_start() noexcept;
void enter_group_end(bool runs = true) noexcept;
void leave(Result result) noexcept;

// For the back ends. A kernel's `name` is null where it is not known.

// Whether the next two may have anything to do.
inline bool awaits_kernel() { return detail::has_submitted.load(std::memory_order_relaxed); }
// This thread has launched it.
void note_kernel(const Kernel& kernel, const char* name, Stream stream) noexcept;
// This thread has captured a kernel into a graph. Gives what that will do each time that it runs.
Requests take_captured(const char* name, Stream stream);
// Of this thread's open call.
Stream stream_of_call();

}  // namespace gputap::nccl

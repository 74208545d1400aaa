// The part of a look inside kernels that CUPTI's run has: it marks the chosen dispatches, and samples their
// program counters. All of it runs in CUPTI's callbacks.
#pragma once

#include <cupti.h>

#include <atomic>

#include "inject/backends/cuda/function_roles.h"

namespace gputap::cuda {

namespace detail {
inline std::atomic<bool> is_inspecting{false};
}

// Where the recorder asks for it. It then lasts as long as the process.
void start_inspecting();
inline bool is_inspecting() { return detail::is_inspecting.load(std::memory_order_relaxed); }

void before_inspected_launch(const CUpti_CallbackData& call, Role role);
void after_inspected_launch(const CUpti_CallbackData& call, int32_t status);
void on_inspected_turning_point(const CUpti_CallbackData& call, TurningPoint point);
void keep_cubin(const void* resource);

}  // namespace gputap::cuda

// What is known of the kernels and graphs that the program launches, by their handles. Any thread.
#pragma once

#include <cuda.h>

#include <atomic>
#include <cstdint>

#include "inject/backends/cuda/light/context.h"

namespace gputap::cuda::light {

struct KernelFacts {
  // Lives as long as the process.
  const char* name = nullptr;
  Maybe32 static_shared_bytes;
  Maybe32 local_bytes;
  Maybe32 registers;
  bool communicates = false;
  // It has run in this context, so another launch loads no code.
  bool is_loaded = false;
};

namespace detail {

inline std::atomic<uint64_t> kernel_generation{1};

}  // namespace detail

// `function` is a CUfunction or a CUkernel.
KernelFacts facts_of(CUfunction function, const Context& context);
// After its first launch. Asking for its resources any earlier would load it.
KernelFacts note_loaded(CUfunction function, const Context& context);
// Their handles may now be given to others.
void forget_kernels();
// Rises with that.
inline uint64_t kernel_generation() { return detail::kernel_generation.load(std::memory_order_acquire); }

// Lives as long as the process.
const char* name_of_graph(CUgraphExec graph);
void forget_graph(const void* graph);

}  // namespace gputap::cuda::light

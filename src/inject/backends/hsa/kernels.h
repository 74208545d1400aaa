// The kernels of the loaded code objects. Any thread.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "inject/backends/hsa/blits.h"
#include "inject/backends/hsa/kernel_descriptor.h"

namespace gputap::hsa {

// A copy of a code object, kept where the threads of one of its kernels may be traced.
struct Code {
  std::string bytes;
  uint64_t number = 0;
  // What loading added to its addresses, and the loaded range.
  uint64_t load_delta = 0;
  uint64_t begin = 0;
  uint64_t end = 0;
  std::atomic<bool> is_written{false};
};

struct Kernel {
  std::string name;
  KernelResources resources;
  uint32_t lds_bytes = 0;
  uint32_t scratch_bytes = 0;
  Blit blit{};
  std::shared_ptr<Code> code;
};

// `object` is the handle in a dispatch packet. Null for one that no frozen executable has. A kernel's
// dispatches keep it, since it may be unloaded before they are written.
std::shared_ptr<const Kernel> find_kernel(uint64_t object);
void forget_kernels();

}  // namespace gputap::hsa

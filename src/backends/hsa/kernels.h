// The kernels of the loaded code objects. Any thread.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "backends/hsa/kernel_descriptor.h"

namespace gputap::hsa {

struct Kernel {
  std::string name;
  KernelResources resources;
  uint32_t lds_bytes = 0;
  uint32_t scratch_bytes = 0;
};

// `object` is the handle in a dispatch packet. Null for one that no frozen executable has. A kernel's
// dispatches keep it, since it may be unloaded before they are written.
std::shared_ptr<const Kernel> find_kernel(uint64_t object);
void forget_kernels();

}  // namespace gputap::hsa

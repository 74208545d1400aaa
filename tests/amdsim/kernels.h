// What a dispatch does. GPU instructions are not run: the runtimes' own kernels are done on the host, a test
// may supply a stand-in for a kernel of its own, and any other kernel only takes time.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>

#include "amdsim/runtime_kernels.h"

namespace amdsim {

struct Kernel {
  using StandIn = void (*)(const void* arguments, void* (*translate)(uint64_t address, uint64_t bytes));

  // Empty if it has no symbol.
  std::string name;
  StandIn stand_in = nullptr;
  bool is_slow = false;
  bool never_ends = false;
};

// Spares a queue the search for a kernel's name and stand-in at each dispatch.
class KernelCache {
 public:
  // The result lasts until the next call.
  const Kernel& find(uint64_t descriptor);

 private:
  std::unordered_map<uint64_t, Kernel> kernels_;
  uint64_t generation_ = 0;
};

// Has the kernel's effect on memory, where that is known. Returns its name in the log.
const char* run_kernel(const Kernel& kernel, const Dispatch& dispatch);

}  // namespace amdsim

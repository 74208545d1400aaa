// Kernels' names. The loader copies a code object to GPU memory with its ELF header and symbols. Taking the
// names from there keeps the log independent of the runtime's API, which the tool under test uses.
#pragma once

#include <cstdint>
#include <string_view>

namespace amdsim {

// Empty if no symbol names the kernel descriptor at this address.
std::string_view kernel_name(uint64_t descriptor);

}  // namespace amdsim

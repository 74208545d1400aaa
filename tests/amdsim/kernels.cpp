#include "amdsim/kernels.h"

#include <dlfcn.h>
#include <unistd.h>

#include "amdsim/code_objects.h"
#include "amdsim/events.h"
#include "amdsim/memory.h"

namespace amdsim {
namespace {

Kernel identify_kernel(uint64_t descriptor) {
  constexpr uint64_t kDescriptorBytes = 64;
  translate(descriptor, kDescriptorBytes);  // A bad handle faults.
  Kernel kernel{.name = std::string(kernel_name(descriptor))};
  // dlsym waits for any dlopen, and so would hold up a library's constructor that copies or fills.
  if (kernel.name.empty() || kernel.name.starts_with(kHipKernelPrefix)) return kernel;
  const std::string symbol = "amdsim_host_" + kernel.name;
  kernel.stand_in = reinterpret_cast<Kernel::StandIn>(dlsym(RTLD_DEFAULT, symbol.c_str()));
  kernel.is_slow = kernel.name.find("slow") != std::string::npos;
  kernel.never_ends = kernel.name.find("forever") != std::string::npos;
  return kernel;
}

// A kernel that strays stays where it is, as on a GPU.
void* translate_for_kernel(uint64_t address, uint64_t bytes) {
  if (void* host = try_translate(address, bytes)) return host;
  raise_page_fault(address);
  while (true) pause();
}

}  // namespace

const Kernel& KernelCache::find(uint64_t descriptor) {
  if (const uint64_t generation = code_generation(); generation != generation_) {
    kernels_.clear();
    generation_ = generation;
  }
  const auto [entry, is_new] = kernels_.try_emplace(descriptor);
  if (is_new) entry->second = identify_kernel(descriptor);
  return entry->second;
}

const char* run_kernel(const Kernel& kernel, const Dispatch& dispatch) {
  if (kernel.name.empty()) return run_rocr_kernel(dispatch);
  if (kernel.name.starts_with(kHipKernelPrefix))
    run_hip_kernel(kernel.name, dispatch);
  else if (kernel.stand_in != nullptr)
    kernel.stand_in(translate(reinterpret_cast<uint64_t>(dispatch.kernarg_address), 1), translate_for_kernel);
  return kernel.name.c_str();
}

}  // namespace amdsim

#pragma once

namespace gputap::inject {

// What a program gets that has asked dlsym for one of the functions of NVIDIA's driver. CUDA's back end
// defines it, so it is null in a build without that.
[[gnu::weak]] void* hook_driver_function(const char* symbol, void* found);

}  // namespace gputap::inject

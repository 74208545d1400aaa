// The GPUs' address space. The simulator reaches each buffer through a mapping of its own, so VRAM that is
// hidden from the CPU stays hidden, and an address that the driver was never given faults.
#pragma once

#include <linux/kfd_ioctl.h>

#include <cstdint>

namespace amdsim {

// These two return 0 or an errno.
int allocate_buffer(kfd_ioctl_alloc_memory_of_gpu_args& request);
int free_buffer(uint64_t handle);
uint64_t available_vram();

// Where the host sees a range of GPU addresses, or null unless it lies within one buffer.
void* try_translate(uint64_t address, uint64_t bytes);
// The same, but a bad range ends the process, as a GPU page fault does.
void* translate(uint64_t address, uint64_t bytes);

template <class T>
T* gpu_pointer(uint64_t address, uint64_t count = 1) {
  return static_cast<T*>(translate(address, count * sizeof(T)));
}

// The ranges may span adjacent buffers.
void gpu_copy(uint64_t to, uint64_t from, uint64_t bytes);
void gpu_fill(uint64_t to, uint64_t bytes, const void* pattern, uint64_t pattern_bytes);

// Changes whenever an address may have come to hold other code: when a buffer is freed, and when the runtime
// invalidates the instruction caches, which it must do after loading a code object into memory that it kept.
uint64_t code_generation();
void invalidate_code();

}  // namespace amdsim

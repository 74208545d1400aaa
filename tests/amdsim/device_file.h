// The file that stands for /dev/kfd and the render nodes. It is a sparse memfd of which each doorbell page
// and each buffer owns a slice, so the thunk's own calls of mmap work unchanged.
#pragma once

#include <cstdint>

#include "amdsim/device.h"

namespace amdsim {

constexpr uint64_t kDeviceFileBytes = 1ull << 46;
constexpr uint64_t kDoorbellBytes = 8192;
// The GPUs' doorbells come first in the file, 4 GiB apart: the 5.2 thunk takes the upper half of a doorbell's
// offset as the page, and the lower half as the position within it.
constexpr uint64_t kDoorbellStride = 1ull << 32;
constexpr uint64_t kFirstBufferOffset = kMaxGpus * kDoorbellStride;

// A new descriptor, which the caller owns.
int open_device_file();
bool is_device_file(int fd);

// The simulator's own view of a slice, or null.
void* map_slice(uint64_t offset, uint64_t bytes);
// Unmaps the view and gives the slice's pages back to the system.
void discard_slice(void* view, uint64_t offset, uint64_t bytes);

uint64_t* doorbells_of(uint32_t gpu);

}  // namespace amdsim

#include "amdsim/memory.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>
#include <span>

#include "amdsim/device.h"
#include "amdsim/device_file.h"
#include "amdsim/log.h"

namespace amdsim {
namespace {

struct Buffer {
  std::span<char> view;
  // Zero for pages that the process owns.
  uint64_t file_offset = 0;
  bool is_vram = false;
};

struct AddressSpace {
  std::mutex mutex;
  // By GPU address, which is also the buffer's handle.
  std::map<uint64_t, Buffer> buffers;
  uint64_t next_file_offset = kFirstBufferOffset;
  uint64_t vram_used = 0;
};

std::atomic<uint64_t> code_invalidations{0};

// From `address` to the end of its buffer. Empty if it is in none.
std::span<char> rest_of_buffer(uint64_t address) {
  auto& space = immortal<AddressSpace>();
  const std::lock_guard lock(space.mutex);
  const auto next = space.buffers.upper_bound(address);
  if (next == space.buffers.begin()) return {};
  const auto& [base, buffer] = *std::prev(next);
  if (address - base >= buffer.view.size()) return {};
  return buffer.view.subspan(address - base);
}

// Never zero, so that translating the piece faults where there is no buffer.
uint64_t piece_bytes(uint64_t address, uint64_t wanted) {
  return std::clamp<uint64_t>(rest_of_buffer(address).size(), 1, wanted);
}

}  // namespace

int allocate_buffer(kfd_ioctl_alloc_memory_of_gpu_args& request) {
  auto& space = immortal<AddressSpace>();
  const std::lock_guard lock(space.mutex);
  const uint64_t bytes = request.size;
  Buffer buffer{.is_vram = (request.flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM) != 0};
  if (space.buffers.contains(request.va_addr)) return EADDRINUSE;
  if (buffer.is_vram && bytes > kVramBytes * settings().gpus - space.vram_used) return ENOMEM;
  if ((request.flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) != 0) {
    // Pinned host pages, which the GPU may see at another address.
    buffer.view = {host_pointer<char>(request.mmap_offset), bytes};
  } else {
    if (bytes > kDeviceFileBytes - space.next_file_offset) return ENOMEM;
    void* view = map_slice(space.next_file_offset, bytes);
    if (view == nullptr) return ENOMEM;
    buffer.view = {static_cast<char*>(view), bytes};
    request.mmap_offset = buffer.file_offset = space.next_file_offset;
    space.next_file_offset += divide_up(bytes, kPageBytes) * kPageBytes;
  }
  if (buffer.is_vram) space.vram_used += bytes;
  request.handle = request.va_addr;
  space.buffers[request.handle] = buffer;
  return 0;
}

int free_buffer(uint64_t handle) {
  auto& space = immortal<AddressSpace>();
  const std::lock_guard lock(space.mutex);
  const auto node = space.buffers.extract(handle);
  if (node.empty()) return EINVAL;
  const Buffer& buffer = node.mapped();
  if (buffer.is_vram) space.vram_used -= buffer.view.size();
  if (buffer.view.size() >= 4 << 20) log_line("free address=%lu bytes=%zu", handle, buffer.view.size());
  if (buffer.file_offset != 0) discard_slice(buffer.view.data(), buffer.file_offset, buffer.view.size());
  invalidate_code();
  return 0;
}

uint64_t available_vram() {
  auto& space = immortal<AddressSpace>();
  const std::lock_guard lock(space.mutex);
  return kVramBytes - std::min(kVramBytes, space.vram_used);
}

void* try_translate(uint64_t address, uint64_t bytes) {
  const std::span<char> rest = rest_of_buffer(address);
  return bytes <= rest.size() ? rest.data() : nullptr;
}

void* translate(uint64_t address, uint64_t bytes) {
  if (void* host = try_translate(address, bytes)) return host;
  fatal("GPU page fault: %lu bytes at %#lx are not mapped", bytes, address);
}

void gpu_copy(uint64_t to, uint64_t from, uint64_t bytes) {
  for (uint64_t done = 0; done < bytes;) {
    const uint64_t piece = piece_bytes(to + done, piece_bytes(from + done, bytes - done));
    std::memmove(translate(to + done, piece), translate(from + done, piece), piece);
    done += piece;
  }
}

void gpu_fill(uint64_t to, uint64_t bytes, const void* pattern, uint64_t pattern_bytes) {
  for (uint64_t done = 0; done < bytes;) {
    const uint64_t piece = piece_bytes(to + done, bytes - done);
    for (char& byte : std::span(gpu_pointer<char>(to + done, piece), piece))
      byte = static_cast<const char*>(pattern)[done++ % pattern_bytes];
  }
}

uint64_t code_generation() { return code_invalidations; }

void invalidate_code() { ++code_invalidations; }

}  // namespace amdsim

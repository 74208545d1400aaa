// Reads memory that may be gone, or never was there. The kernel copies it, and gives an error where a plain
// read would crash.
#pragma once

#include <sys/uio.h>
#include <unistd.h>

#include <cstdint>

namespace gputap::inject {

inline const char* pointer_to(uintptr_t address) {
  return reinterpret_cast<const char*>(address);  // NOLINT(performance-no-int-to-ptr)
}

inline bool copy_safely(uintptr_t from, void* to, size_t size) {
  const iovec local{to, size};
  const iovec remote{const_cast<char*>(pointer_to(from)), size};
  return process_vm_readv(getpid(), &local, 1, &remote, 1, 0) == static_cast<ssize_t>(size);
}

// 0 where it cannot be read.
template <class Value = uintptr_t>
Value read_safely(uintptr_t address) {
  Value value{};
  return copy_safely(address, &value, sizeof value) ? value : Value{};
}

}  // namespace gputap::inject

// JAX's profiler, Triton's Proton and Python's ctypes ask libcupti's own handle for its functions, which
// would pass the agent by. So the agent stands in front of dlsym too, for those names alone.

#include <dlfcn.h>

#include "agent/libraries.h"
#include "backends/cuda/guest.h"

#if defined(__x86_64__)

// The linker's names for the ends of the agent's code.
extern "C" const char __ehdr_start __attribute__((visibility("hidden")));
extern "C" const char __etext __attribute__((visibility("hidden")));

namespace gputap::cuda {
namespace {

using Lookup = void* (*)(void* handle, const char* name);
// Libc's, or that of a library of the user's that stands in front of it too.
Lookup next_lookup = nullptr;

void* look_up_for_guest(void* handle, const char* name) {
  void* found = __atomic_load_n(&next_lookup, __ATOMIC_RELAXED)(handle, name);
  if (found == nullptr) return nullptr;
  void* own = nullptr;
  const bool is_shared = agent::find_function(agent::pin_library_of(&__etext - 1), name, own) &&
                         agent::pin_library_of(found) == guest_library(found);
  return is_shared ? own : found;
}

}  // namespace

// Sanitizers call dlsym before they have started, so this calls nothing that they watch.
extern "C" __attribute__((used, no_sanitize("address", "thread", "undefined"))) Lookup gputap_route_lookup(
    void* handle, const char* name, const char* caller) {
  Lookup next = __atomic_load_n(&next_lookup, __ATOMIC_RELAXED);
  if (next == nullptr) {
    // Only libc's has a version.
    const auto libc = reinterpret_cast<Lookup>(dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.2.5"));
    next = reinterpret_cast<Lookup>(libc(RTLD_NEXT, "dlsym"));
    if (next == nullptr) next = libc;
    __atomic_store_n(&next_lookup, next, __ATOMIC_RELAXED);
  }
  if (handle == RTLD_DEFAULT || handle == RTLD_NEXT || (caller >= &__ehdr_start && caller < &__etext))
    return next;
  const char* rest = name;
  for (const char* prefix = "cupti"; *prefix != '\0'; ++prefix, ++rest) {
    if (*rest != *prefix) return next;
  }
  return look_up_for_guest;
}

}  // namespace gputap::cuda

// It must end in a jump: libc tells from the return address where RTLD_NEXT and RTLD_DEFAULT begin.
asm(R"(
  .pushsection .text
  .globl dlsym
  .type dlsym, @function
dlsym:
  .cfi_startproc
  endbr64
  mov (%rsp), %rdx
  sub $24, %rsp
  .cfi_adjust_cfa_offset 24
  mov %rdi, (%rsp)
  mov %rsi, 8(%rsp)
  call gputap_route_lookup
  mov (%rsp), %rdi
  mov 8(%rsp), %rsi
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  jmp *%rax
  .cfi_endproc
  .size dlsym, . - dlsym
  .popsection
)");

#endif

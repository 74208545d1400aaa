// A program that asks a vendor library's own handle for a function would pass the agent's by, as JAX's
// profiler, Triton's Proton and Python's ctypes do. So the agent stands in front of dlsym too, for those
// names alone.

#include <dlfcn.h>

#include <string_view>

#include "inject/core/driver_hooks.h"
#include "inject/core/framework_hooks.h"
#include "inject/core/host.h"
#include "inject/core/libraries.h"

#if defined(__x86_64__)

// The linker's names for the ends of the agent's code.
extern "C" const char __ehdr_start __attribute__((visibility("hidden")));
extern "C" const char __etext __attribute__((visibility("hidden")));

namespace gputap::inject {
namespace {

using Lookup = void* (*)(void* handle, const char* name);
// Libc's, or that of a library of the user's that stands in front of it too.
Lookup next_lookup = nullptr;

uint32_t cupti_version_of(void* library) {
  int (*get_version)(uint32_t*) = nullptr;
  uint32_t version = 0;
  if (find_function(library, "cuptiGetVersion", get_version)) get_version(&version);
  return version;
}

// Proton brings a libcupti of its own, and the driver serves only one. The first takes its place unless it is
// older.
void* in_first_cupti(void* found, const char* name) {
  void* first = pin_library_of(find_shadowed("cuptiGetVersion", nullptr));
  void* same = nullptr;
  const bool serves = first != nullptr &&
                      cupti_version_of(first) >= cupti_version_of(pin_library_of(found)) &&
                      find_function(first, name, same);
  return serves ? same : found;
}

// Whether the agent's function of that name passes its calls on to `found`.
bool stands_in_front_of(const void* found, const char* name) {
  if (find_shadowed(name, nullptr) != found) return false;
  const std::string path = library_path_of(found);
  if (std::string_view(name).starts_with("cupti"))
    return library_path_of(find_shadowed("cuptiGetVersion", nullptr)) == path;
  // An OpenCL driver has some of the loader's names, and the loader looks those up.
  return !std::string_view(name).starts_with("cl") ||
         (path.substr(path.rfind('/') + 1).starts_with("libOpenCL.") &&
          library_path_of(find_shadowed("clGetPlatformIDs", nullptr)) == path);
}

void* look_up_interposed(void* handle, const char* name) {
  void* found = __atomic_load_n(&next_lookup, __ATOMIC_RELAXED)(handle, name);
  if (found == nullptr) return nullptr;
  guarded([&] {
    if (std::string_view(name).starts_with("cupti")) found = in_first_cupti(found, name);
    void* own = nullptr;
    if (find_function(pin_library_of(&__ehdr_start), name, own) && stands_in_front_of(found, name))
      found = own;
  });
  return found;
}

// A program may ask the global scope whether there is any NCCL, or which, and the agent is none.
void* look_up_nccl(void* handle, const char* name) {
  const Lookup next = __atomic_load_n(&next_lookup, __ATOMIC_RELAXED);
  void* found = look_up_interposed(handle, name);
  const auto* code = static_cast<const char*>(found);
  const bool is_own = code >= &__ehdr_start && code < &__etext;
  // From here, that scope lacks the caller's own libraries.
  if (!is_own && (found != nullptr || handle != RTLD_DEFAULT)) return found;
  void* real = nullptr;
  guarded([&, caller = __builtin_return_address(0)] { real = find_shadowed(name, caller); });
  // It fails, as the program's would have.
  if (real == nullptr) return next(RTLD_NEXT, name);
  return is_own ? found : real;
}

void* look_up_driver(void* handle, const char* name) {
  void* found = __atomic_load_n(&next_lookup, __ATOMIC_RELAXED)(handle, name);
  if (found != nullptr) guarded([&] { found = hook_driver_function(name, found); });
  return found;
}

// For a module such as torch._C. Python has loaded its libraries, and is about to start it.
void* look_up_torch_module(void* handle, const char* name) {
  guarded(look_for_frameworks);
  return __atomic_load_n(&next_lookup, __ATOMIC_RELAXED)(handle, name);
}

// Whether a capital follows the prefix.
__attribute__((no_sanitize("address", "thread", "undefined"))) bool starts_word(const char* name,
                                                                                const char* prefix) {
  for (; *prefix != '\0'; ++prefix, ++name) {
    if (*name != *prefix) return false;
  }
  return *name >= 'A' && *name <= 'Z';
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
  if (handle == RTLD_NEXT || (caller >= &__ehdr_start && caller < &__etext)) return next;
  if (starts_word(name, "nccl")) return look_up_nccl;
  if (handle == RTLD_DEFAULT) return next;
  if (starts_word(name, "cu") && hook_driver_function != nullptr) return look_up_driver;
  if (starts_word(name, "PyInit__")) return look_up_torch_module;
  return starts_word(name, "cupti") || starts_word(name, "roctx") || starts_word(name, "cl")
             ? look_up_interposed
             : next;
}

}  // namespace gputap::inject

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

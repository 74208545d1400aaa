#include "inject/backends/cuda/assertion_text.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>
#include <cstdarg>
#include <cstdio>
#include <mutex>
#include <span>
#include <string>

#include "base/words.h"
#include "inject/core/agent.h"

namespace gputap::cuda {
namespace {

std::atomic<uintptr_t> driver_code{0};
std::atomic<uintptr_t> driver_code_end{0};

using Printer = int (*)(FILE*, const char*, va_list);

// Found at load time, because dlsym clears the program's dlerror(). Another library's constructor may come
// first.
Printer libc_vfprintf() {
  static std::atomic<Printer> next{nullptr};
  if (next == nullptr) next = reinterpret_cast<Printer>(dlsym(RTLD_NEXT, "vfprintf"));
  return next;
}

__attribute__((constructor)) void find_vfprintf() { libc_vfprintf(); }

struct PrintedLine {
  std::mutex mutex;
  std::string text;
};

// The whole is "FILE:LINE: FUNCTION: block: [0,0,0], thread: [0,0,0] Assertion `CONDITION` failed.", once for
// each thread. The first is enough.
void add_piece(std::string_view piece) {
  constexpr size_t kMaxBytes = 16384;
  auto& line = inject::per_process<PrintedLine>();
  const std::lock_guard lock(line.mutex);
  if (line.text.size() < kMaxBytes) line.text += piece;
  if (contains(piece, "Assertion `") && driver_code_end.exchange(0) != 0) {
    std::string message(trimmed(line.text));
    message.erase(0, message.rfind('\n') + 1);
    if (!message.ends_with("` failed.")) message += "` failed.";
    if (inject::Writer out; out)
      out.write(Fault{.time = inject::now(),
                      .message = out.text(message),
                      .backend = Backend::kCuda,
                      .kind = FaultKind::kAssertion});
  }
  if (piece.ends_with('\n')) line.text.clear();
}

}  // namespace

void listen_for_assertions() {
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* /*user*/) {
        if (!contains(library->dlpi_name, "/libcuda.so")) return 0;
        for (const ElfW(Phdr) & segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
          if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
          if (driver_code == 0) driver_code = library->dlpi_addr + segment.p_vaddr;
          driver_code_end = library->dlpi_addr + segment.p_vaddr + segment.p_memsz;
        }
        return 1;
      },
      nullptr);
}

// Under another name, as a fortified <cstdio> defines that one.
__attribute__((visibility("default"))) int print_formatted(FILE* stream, const char* format,
                                                           va_list arguments) asm("vfprintf");

int print_formatted(FILE* stream, const char* format, va_list arguments) {
  const auto caller = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  if (stream == stderr && caller < driver_code_end && caller >= driver_code) {
    const inject::SystemCallScope scope;
    std::array<char, 4096> piece{};
    va_list copy;
    va_copy(copy, arguments);
    (void)std::vsnprintf(piece.data(), piece.size(), format, copy);
    va_end(copy);
    inject::guarded([&] { add_piece(piece.data()); });
  }
  return libc_vfprintf()(stream, format, arguments);
}

}  // namespace gputap::cuda

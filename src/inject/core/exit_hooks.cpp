// The ways out of a process that run no exit handler. Python's multiprocessing leaves by _exit, and
// launchers by exec; without these, their last 50 ms of kernels would be lost and they would look killed.

#include <alloca.h>
#include <dlfcn.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdlib>

#include "inject/core/agent.h"
#include "inject/core/children.h"
#include "inject/core/collector.h"

namespace gputap::inject {
namespace {

// Found at load time, because dlsym is not safe in a signal handler or after vfork.
struct LibC {
  decltype(&::_exit) exit;
  decltype(&::execve) execve;
  decltype(&::execvpe) execvpe;
  decltype(&::fexecve) fexecve;
  decltype(&::execveat) execveat;
} of_libc;

template <class Function>
void find_next(Function& function, const char* name) {
  function = reinterpret_cast<Function>(dlsym(RTLD_NEXT, name));
}

// Another library's constructor may exec before this one's has run.
const LibC& next() {
  if (of_libc.exit == nullptr) {
    find_next(of_libc.execve, "execve");
    find_next(of_libc.execvpe, "execvpe");
    find_next(of_libc.fexecve, "fexecve");
    find_next(of_libc.execveat, "execveat");
    find_next(of_libc.exit, "_exit");
  }
  return of_libc;
}

void before_exit() {
  collect_before_exit();
  say_farewell(wire::Farewell::kExit);
}

__attribute__((constructor)) void watch_exits() {
  next();
  (void)std::at_quick_exit(before_exit);
}

__attribute__((destructor)) void at_unload() { say_farewell(wire::Farewell::kExit); }

template <class Exec>
int replace_process(const Program& program, char* const* environment, const Exec& exec) {
  collect_before_exit();
  say_farewell(wire::Farewell::kExec);
  const int error = start_followed(program, environment, [&](char* const* mended) {
    exec(mended);
    return errno;
  });
  say_farewell(wire::Farewell::kNone);
  resume_collecting();
  errno = error;
  return -1;
}

int replace_with_array(const Program& program, char* const* arguments, char* const* environment) {
  const auto exec = program.is_searched ? next().execvpe : next().execve;
  return replace_process(program, environment,
                         [&](char* const* mended) { exec(program.path, arguments, mended); });
}

// Gathers the arguments of the execl family on the stack, as the heap is off limits after vfork.
int replace_with_list(const Program& program, const char* first, va_list rest, bool has_environment) {
  va_list counting;
  va_copy(counting, rest);
  size_t count = 0;
  for (const char* next = first; next != nullptr; next = va_arg(counting, const char*)) ++count;
  va_end(counting);

  auto** arguments = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (size_t index = 1; index <= count; ++index) arguments[index] = va_arg(rest, char*);
  return replace_with_array(program, arguments, has_environment ? va_arg(rest, char**) : environ);
}

}  // namespace
}  // namespace gputap::inject

using gputap::inject::next;
using gputap::inject::replace_process;
using gputap::inject::replace_with_array;
using gputap::inject::replace_with_list;

// NOLINTBEGIN(bugprone-reserved-identifier)

GPUTAP_EXPORT void _exit(int status) {
  gputap::inject::before_exit();
  next().exit(status);
  __builtin_unreachable();
}

GPUTAP_EXPORT void _Exit(int status) noexcept { _exit(status); }

GPUTAP_EXPORT int execve(const char* path, char* const* arguments, char* const* environment) noexcept {
  return replace_with_array({path}, arguments, environment);
}

GPUTAP_EXPORT int execv(const char* path, char* const* arguments) noexcept {
  return replace_with_array({path}, arguments, environ);
}

GPUTAP_EXPORT int execvpe(const char* file, char* const* arguments, char* const* environment) noexcept {
  return replace_with_array({file, true}, arguments, environment);
}

GPUTAP_EXPORT int execvp(const char* file, char* const* arguments) noexcept {
  return replace_with_array({file, true}, arguments, environ);
}

GPUTAP_EXPORT int fexecve(int file, char* const* arguments, char* const* environment) noexcept {
  return replace_process({"", false, file}, environment,
                         [&](char* const* mended) { next().fexecve(file, arguments, mended); });
}

GPUTAP_EXPORT int execveat(int folder, const char* path, char* const* arguments, char* const* environment,
                           int flags) noexcept {
  return replace_process({path, false, folder}, environment, [&](char* const* mended) {
    next().execveat(folder, path, arguments, mended, flags);
  });
}

#define GPUTAP_DEFINE_EXECL(name, is_searched, has_environment)                              \
  GPUTAP_EXPORT int name(const char* path, const char* first, ...) noexcept {                \
    va_list rest;                                                                            \
    va_start(rest, first);                                                                   \
    const int result = replace_with_list({path, is_searched}, first, rest, has_environment); \
    va_end(rest);                                                                            \
    return result;                                                                           \
  }

GPUTAP_DEFINE_EXECL(execl, false, false)
GPUTAP_DEFINE_EXECL(execle, false, true)
GPUTAP_DEFINE_EXECL(execlp, true, false)

// NOLINTEND(bugprone-reserved-identifier)

// The ways out of a process that run no exit handler. Python's multiprocessing leaves by _exit, and
// launchers by exec; without these, their last 50 ms of kernels would be lost and they would look killed.

#include <alloca.h>
#include <dlfcn.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdlib>

#include "agent/agent.h"
#include "agent/collector.h"

namespace gputap::agent {
namespace {

// Found at load time, because dlsym is not safe in a signal handler or after vfork.
struct LibC {
  decltype(&::_exit) exit;
  decltype(&::execve) execve;
  decltype(&::execvpe) execvpe;
  decltype(&::fexecve) fexecve;
} libc;

template <class Function>
void find_next(Function& function, const char* name) {
  function = reinterpret_cast<Function>(dlsym(RTLD_NEXT, name));
}

// Another library's constructor may exec before this one's has run.
const LibC& next() {
  if (libc.exit == nullptr) {
    find_next(libc.execve, "execve");
    find_next(libc.execvpe, "execvpe");
    find_next(libc.fexecve, "fexecve");
    find_next(libc.exit, "_exit");
  }
  return libc;
}

void before_exit() {
  collect_before_leaving();
  say_farewell(wire::Farewell::kExit);
}

__attribute__((constructor)) void watch_exits() {
  next();
  (void)std::at_quick_exit(before_exit);
}

__attribute__((destructor)) void at_unload() { say_farewell(wire::Farewell::kExit); }

template <class Function, class... Arguments>
int replace_process(Function exec, Arguments... arguments) {
  collect_before_leaving();
  say_farewell(wire::Farewell::kExec);
  const int result = exec(arguments...);
  say_farewell(wire::Farewell::kNone);
  resume_collecting();
  return result;
}

// Gathers the arguments of the execl family on the stack, as the heap is off limits after vfork.
template <class Function>
int replace_with_list(Function exec, const char* path, const char* first, va_list rest,
                      bool has_environment) {
  va_list counting;
  va_copy(counting, rest);
  size_t count = 0;
  for (const char* next = first; next != nullptr; next = va_arg(counting, const char*)) ++count;
  va_end(counting);

  auto** arguments = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (size_t index = 1; index <= count; ++index) arguments[index] = va_arg(rest, char*);
  return replace_process(exec, path, arguments, has_environment ? va_arg(rest, char**) : environ);
}

}  // namespace
}  // namespace gputap::agent

using gputap::agent::next;
using gputap::agent::replace_process;
using gputap::agent::replace_with_list;

// NOLINTBEGIN(bugprone-reserved-identifier)

GPUTAP_EXPORT void _exit(int status) {
  gputap::agent::before_exit();
  next().exit(status);
  __builtin_unreachable();
}

GPUTAP_EXPORT void _Exit(int status) noexcept { _exit(status); }

GPUTAP_EXPORT int execve(const char* path, char* const* arguments, char* const* environment) noexcept {
  return replace_process(next().execve, path, arguments, environment);
}

GPUTAP_EXPORT int execv(const char* path, char* const* arguments) noexcept {
  return replace_process(next().execve, path, arguments, environ);
}

GPUTAP_EXPORT int execvpe(const char* file, char* const* arguments, char* const* environment) noexcept {
  return replace_process(next().execvpe, file, arguments, environment);
}

GPUTAP_EXPORT int execvp(const char* file, char* const* arguments) noexcept {
  return replace_process(next().execvpe, file, arguments, environ);
}

GPUTAP_EXPORT int fexecve(int file, char* const* arguments, char* const* environment) noexcept {
  return replace_process(next().fexecve, file, arguments, environment);
}

#define GPUTAP_DEFINE_EXECL(name, exec, has_environment)                                   \
  GPUTAP_EXPORT int name(const char* path, const char* first, ...) noexcept {              \
    va_list rest;                                                                          \
    va_start(rest, first);                                                                 \
    const int result = replace_with_list(next().exec, path, first, rest, has_environment); \
    va_end(rest);                                                                          \
    return result;                                                                         \
  }

GPUTAP_DEFINE_EXECL(execl, execve, false)
GPUTAP_DEFINE_EXECL(execle, execve, true)
GPUTAP_DEFINE_EXECL(execlp, execvpe, false)

// NOLINTEND(bugprone-reserved-identifier)

// The ways to start a child that bypass the exec functions of exit_hooks.cpp: inside glibc, each calls the
// kernel itself.

#include "inject/core/children.h"

#include <dlfcn.h>
#include <spawn.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "base/program_file.h"
#include "inject/core/host.h"

namespace gputap::inject {
namespace {

template <auto* kOwn>
auto shadowed(const char* name) {
  static std::atomic<void*> found{nullptr};
  if (found.load(std::memory_order_relaxed) == nullptr)
    found.store(dlsym(RTLD_NEXT, name), std::memory_order_relaxed);
  return reinterpret_cast<decltype(kOwn)>(found.load(std::memory_order_relaxed));
}

// dlsym can deadlock in the child of a fork, which may well spawn.
__attribute__((constructor)) void find_spawning_functions() {
  shadowed<&::posix_spawn>("posix_spawn");
  shadowed<&::posix_spawnp>("posix_spawnp");
  shadowed<&::system>("system");
  if (shadowed<&::popen>("popen") == nullptr) dlerror();
}

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return word + "'";
}

// system and popen take no environment, and changing the process's own would race with its other threads. So
// their shell sets what is missing, and starts again with the agent in it. Null where nothing is missing.
char* followed_command(const char* command) noexcept {
  const SystemCallScope scope;
  const ChildEnvironment child(environ);
  if (command == nullptr || !child.needs_mending()) return nullptr;
  char* result = nullptr;
  guarded([&] {
    std::vector<char*> room(child.room_needed() / sizeof(char*) + 1);
    const auto own_bytes = std::as_bytes(std::span(room));
    std::string text = "export";
    for (char** entry = child.mend(room.data()); *entry != nullptr; ++entry) {
      const auto* start = reinterpret_cast<const std::byte*>(*entry);
      if (start >= own_bytes.data() && start < own_bytes.data() + own_bytes.size())
        text += " " + shell_word(*entry);
    }
    text += "; exec /bin/sh -c -- " + shell_word(command) + " sh";
    // The kernel's limit for one argument.
    constexpr size_t kMaxArgumentBytes = size_t{128} << 10;
    if (text.size() < kMaxArgumentBytes) result = strdup(text.c_str());
  });
  return result;
}

// A thread can be cancelled in `run`, so nothing here has a destructor: the agent's unwinder is not libc's.
template <class Run>
auto run_in_shell(const char* command, const Run& run) {
  char* const followed = followed_command(command);
  const auto result = run(followed != nullptr ? followed : command);
  std::free(followed);
  return result;
}

}  // namespace

bool should_mend(const Program& program, const ChildEnvironment& environment) noexcept {
  if (!environment.is_ours() || program.path == nullptr) return false;
  const SystemCallScope scope;
  PathBuffer buffer;
  const auto descriptor = path_of_descriptor(program.folder);
  const char* path =
      program.is_searched ? search_path(program.path, std::getenv("PATH"), buffer) : program.path;
  const ProgramFile file(program.folder, *path != '\0' ? path : descriptor.data());
  const Linking linking = file.linking();
  const bool needs_mending = environment.needs_mending();
  if (linking == Linking::kOrdinary || (linking == Linking::kOtherLoader && !needs_mending))
    return needs_mending;
  note_to_recorder(static_cast<char>(linking), file.real_path(buffer));
  // A static program passes the variables on to its own children. Another linker may fail on the agent.
  return needs_mending && (linking == Linking::kStatic || linking == Linking::kPrivileged);
}

}  // namespace gputap::inject

using gputap::inject::run_in_shell;
using gputap::inject::shadowed;
using gputap::inject::start_followed;

#define GPUTAP_DEFINE_SPAWN(name, is_searched)                                                    \
  GPUTAP_EXPORT int name(pid_t* pid, const char* path, const posix_spawn_file_actions_t* actions, \
                         const posix_spawnattr_t* attributes, char* const* arguments,             \
                         char* const* environment) {                                              \
    return start_followed({path, is_searched}, environment, [&](char* const* mended) {            \
      return shadowed<&::name>(#name)(pid, path, actions, attributes, arguments, mended);         \
    });                                                                                           \
  }

GPUTAP_DEFINE_SPAWN(posix_spawn, false)
GPUTAP_DEFINE_SPAWN(posix_spawnp, true)

GPUTAP_EXPORT int system(const char* command) { return run_in_shell(command, shadowed<&::system>("system")); }

GPUTAP_EXPORT FILE* popen(const char* command, const char* mode) {
  return run_in_shell(command, [&](const char* text) { return shadowed<&::popen>("popen")(text, mode); });
}

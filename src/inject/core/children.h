// Follows the programs that a process starts.
#pragma once

#include <alloca.h>
#include <fcntl.h>

#include <cerrno>

#include "inject/core/environment.h"

namespace gputap::inject {

struct Program {
  const char* path = nullptr;
  // Whether a name without a slash is looked for in PATH.
  bool is_searched = false;
  // That a relative path starts from. With an empty path, the program itself.
  int folder = AT_FDCWD;
};

// Tells the recorder of a program that will not load the agent. Safe after vfork.
bool should_mend(const Program& program, const ChildEnvironment& environment) noexcept;

// Calls `start(environment)`, with what recording needs put back. Both give 0 or the error's number.
template <class Start>
int start_followed(const Program& program, char* const* environment, const Start& start) {
  const ChildEnvironment child(environment);
  if (!should_mend(program, child)) return start(environment);
  // On the stack, as the heap is off limits after vfork.
  void* room = alloca(child.room_needed());
  const int error = start(child.mend(room));
  return error == E2BIG ? start(environment) : error;
}

}  // namespace gputap::inject

// Starting a process of our own, and a line to it.
#pragma once

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "base/system.h"
#include "base/unique_fd.h"

namespace gputap {

// `type` is SOCK_STREAM or SOCK_SEQPACKET. Throws.
inline std::pair<UniqueFd, UniqueFd> socket_pair(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) throw_errno("cannot open a socket");
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

// Runs `work` in a process that is no child of this one. Throws.
void fork_detached(const auto& work) {
  const pid_t middle = fork();
  if (middle == 0) {
    if (fork() == 0) work();
    _exit(0);
  }
  if (middle < 0) throw_errno("cannot fork");
  waitpid(middle, nullptr, 0);
}

}  // namespace gputap

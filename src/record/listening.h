// The recorder's sockets, in the abstract namespace.
#pragma once

#include <fmt/core.h>

#include <random>
#include <string>

#include "base/system.h"
#include "schema/socket.h"

namespace gputap::record {

// Nobody can guess it, and so take it first.
inline std::string unique_socket_name(std::string_view prefix) {
  return fmt::format("{}{}-{:08x}", prefix, getpid(), std::random_device()());
}

inline UniqueFd listen_as(const std::string& name) {
  UniqueFd result(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const wire::SocketAddress address(name);
  if (!result || bind(result.get(), address.get(), address.size()) != 0 ||
      listen(result.get(), SOMAXCONN) != 0)
    throw_errno("cannot open a Unix socket");
  return result;
}

}  // namespace gputap::record

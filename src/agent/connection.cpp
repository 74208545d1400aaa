#include "agent/connection.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cstdio>

#include "base/system.h"
#include "schema/socket.h"

namespace gputap::agent {
namespace {

// Bounds the wait for a recorder that is stopped.
constexpr timeval kPatience{.tv_sec = 5, .tv_usec = 0};

std::nullopt_t give_up(const char* reason) {
  dprintf(STDERR_FILENO, "gputap: process %d is not being recorded: %s\n", getpid(), reason);
  return std::nullopt;
}

// With a timeout set, the kernel never restarts these calls, so a program's own timer signal would end
// them early. Each attempt would also begin the timeout anew.
template <class Attempt>
auto retry_until(uint64_t deadline, Attempt&& attempt) {
  while (true) {
    errno = 0;
    auto result = attempt();
    if (result || errno != EINTR || clock_ns() > deadline) return result;
  }
}

}  // namespace

std::optional<Connection> connect_to_recorder() {
  const std::string_view name = environment_value(wire::kSocketVariable);
  if (name.empty()) return std::nullopt;
  const UniqueFd socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  if (!socket) return give_up("it cannot open a socket");
  setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &kPatience, sizeof kPatience);
  setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &kPatience, sizeof kPatience);

  const uint64_t deadline = clock_ns() + kPatience.tv_sec * kSecond;
  const wire::SocketAddress address(name);
  if (!retry_until(deadline, [&] { return connect(socket.get(), address.get(), address.size()) == 0; })) {
    return give_up("the recorder has ended, or is in another network namespace");
  }
  const std::optional<ucred> peer = wire::peer_of(socket.get());
  if (!peer || peer->uid != geteuid()) return give_up("the recorder belongs to another user");

  const UniqueFd memory =
      retry_until(deadline, [&] { return wire::DescriptorMessage().receive(socket.get()); });
  if (!memory) return give_up("the recorder did not answer");
  constexpr const char* kMismatch = "the recorder is from another version of gputap";
  struct stat status {};
  if (fstat(memory.get(), &status) != 0 || status.st_size != sizeof(wire::Pool)) return give_up(kMismatch);
  void* mapping = mmap(nullptr, sizeof(wire::Pool), PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  if (mapping == MAP_FAILED) return give_up("it has no room to map 32 MiB");
  auto* pool = static_cast<wire::Pool*>(mapping);
  if (pool->version != wire::kVersion) {
    munmap(mapping, sizeof(wire::Pool));
    return give_up(kMismatch);
  }
  madvise(mapping, sizeof(wire::Pool), MADV_DONTDUMP);
  return Connection{pool, peer->pid};
}

}  // namespace gputap::agent

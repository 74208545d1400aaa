#include "inject/core/connection.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include <climits>
#include <cstdio>

#include "base/system.h"
#include "schema/socket.h"

namespace gputap::inject {
namespace {

// Bounds the wait for a recorder that is stopped.
constexpr timeval kPatience{.tv_sec = 5, .tv_usec = 0};

constexpr const char* kNoSocket = "it cannot open a socket";
constexpr const char* kMismatch = "the recorder is from another version of gputap";
constexpr const char* kNoRoom = "it has no room to map 32 MiB";

struct Attempt {
  Connection connection;
  const char* failure = nullptr;
};

// With a timeout set, the kernel never restarts these calls, so a program's own timer signal would end
// them early. Each attempt would also begin the timeout anew.
template <class Call>
auto retry_until(uint64_t deadline, Call&& attempt) {
  while (true) {
    errno = 0;
    auto result = attempt();
    if (result || errno != EINTR || clock_ns() > deadline) return result;
  }
}

// As mmap. `reason` says why it failed.
void* map_pool(const wire::PoolMessage& message, pid_t recorder, const char*& reason) {
  reason = kMismatch;
  if (message.memory) {
    struct stat status {};
    if (fstat(message.memory.get(), &status) != 0 || status.st_size != sizeof(wire::Pool)) return MAP_FAILED;
    reason = kNoRoom;
    return mmap(nullptr, sizeof(wire::Pool), PROT_READ | PROT_WRITE, MAP_SHARED, message.memory.get(), 0);
  }
  shmid_ds status{};
  if (shmctl(message.segment, IPC_STAT, &status) != 0 || status.shm_cpid != recorder) {
    reason = "the recorder is in another IPC namespace, and has a file size limit";
    return MAP_FAILED;
  }
  if (status.shm_segsz != sizeof(wire::Pool)) return MAP_FAILED;
  reason = kNoRoom;
  return shmat(message.segment, nullptr, 0);
}

// It needs two descriptors.
Attempt ask_for_pool(std::string_view name) {
  const UniqueFd socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  if (!socket || !socket.duplicate()) return {.failure = kNoSocket};
  setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &kPatience, sizeof kPatience);
  setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &kPatience, sizeof kPatience);

  const uint64_t deadline = clock_ns() + kPatience.tv_sec * kSecond;
  const wire::SocketAddress address(name);
  if (!retry_until(deadline, [&] { return connect(socket.get(), address.get(), address.size()) == 0; }))
    return {.failure = "the recorder has ended, or is in another network namespace"};
  // From here on the recorder knows of this process, and says so if it never records.
  const std::optional<ucred> peer = wire::peer_of(socket.get());
  if (!peer || peer->uid != geteuid()) return {.failure = "the recorder belongs to another user"};

  const auto message = retry_until(deadline, [&] { return wire::PoolMessage::receive(socket.get()); });
  if (!message) return {.failure = "the recorder did not answer"};
  const char* reason = nullptr;
  void* mapping = map_pool(*message, peer->pid, reason);
  if (mapping == MAP_FAILED) return {.failure = reason};
  auto* pool = static_cast<wire::Pool*>(mapping);
  if (pool->version != wire::kVersion) {
    munmap(mapping, sizeof(wire::Pool));
    return {.failure = kMismatch};
  }
  madvise(mapping, sizeof(wire::Pool), MADV_DONTDUMP);
  return {{pool, peer->pid}};
}

// For a process that has used up its descriptors. A thread can have an empty table of its own (Linux 5.9).
Attempt ask_from_own_thread(std::string_view name) {
  struct Errand {
    std::string_view name;
    Attempt result{.failure = kNoSocket};
  } errand{name};
  const auto run = [](void* argument) -> void* {
    auto& own = *static_cast<Errand*>(argument);
    if (close_range(0, UINT_MAX, CLOSE_RANGE_UNSHARE) == 0) own.result = ask_for_pool(own.name);
    return nullptr;
  };
  const AllSignalsBlocked inherited;
  if (pthread_t thread{}; pthread_create(&thread, nullptr, run, &errand) == 0) pthread_join(thread, nullptr);
  return errand.result;
}

}  // namespace

std::optional<Connection> connect_to_recorder() {
  const std::string_view name = environment_value(wire::kSocketVariable);
  if (name.empty()) return std::nullopt;
  Attempt attempt = ask_for_pool(name);
  if (attempt.failure == kNoSocket) attempt = ask_from_own_thread(name);
  if (attempt.failure == nullptr) return attempt.connection;
  dprintf(STDERR_FILENO, "gputap: process %d is not being recorded: %s\n", getpid(), attempt.failure);
  return std::nullopt;
}

}  // namespace gputap::inject

#include "counters/claims.h"

#include <fcntl.h>

#include "base/system.h"

namespace gputap::counters {
namespace {

// Each node has two bytes. A folder takes only read locks, so each side sets its own and then looks at the
// other.
enum class Holder : uint8_t { kProfiler, kTelemetry };

// Never closed, since that would drop all of the process's locks on it.
int lock_folder() {
  static const int folder = open("/sys/class/kfd", O_RDONLY | O_CLOEXEC);
  return folder;
}

int lock_byte(int command, short type, uint32_t node, Holder holder) {
  struct flock byte {
    .l_type = type, .l_whence = SEEK_SET, .l_start = 2 * off_t{node} + static_cast<off_t>(holder), .l_len = 1
  };
  return fcntl(lock_folder(), command, &byte) == 0 ? byte.l_type : F_UNLCK;
}

void set_held(uint32_t node, Holder holder, bool is_held) {
  lock_byte(F_SETLK, is_held ? F_RDLCK : F_UNLCK, node, holder);
}

bool is_held_elsewhere(uint32_t node, Holder holder) {
  return lock_byte(F_GETLK, F_WRLCK, node, holder) != F_UNLCK;
}

bool open_window(uint32_t node) {
  set_held(node, Holder::kTelemetry, true);
  if (!is_held_elsewhere(node, Holder::kProfiler) && !is_held_elsewhere(node, Holder::kTelemetry))
    return true;
  set_held(node, Holder::kTelemetry, false);
  return false;
}

}  // namespace

CounterClaim::CounterClaim(std::vector<uint32_t> nodes) : nodes_(std::move(nodes)) {
  for (const uint32_t node : nodes_) set_held(node, Holder::kProfiler, true);
  const uint64_t deadline = clock_ns() + kSecond;
  for (const uint32_t node : nodes_) {
    while (is_held_elsewhere(node, Holder::kTelemetry) && clock_ns() < deadline) sleep_ns(kMillisecond);
  }
}

CounterClaim::~CounterClaim() {
  for (const uint32_t node : nodes_) set_held(node, Holder::kProfiler, false);
}

CounterWindow::CounterWindow(uint32_t node) : node_(node), is_open_(open_window(node)) {}

CounterWindow::~CounterWindow() { set_held(node_, Holder::kTelemetry, false); }

}  // namespace gputap::counters

#include "record/clients.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/system.h"
#include "record/proc.h"
#include "schema/socket.h"

namespace gputap::record {
namespace {

ExitKind exit_kind_after(wire::Farewell farewell) {
  if (farewell == wire::Farewell::kExec) return ExitKind::kReplaced;
  return farewell == wire::Farewell::kExit ? ExitKind::kExited : ExitKind::kKilled;
}

}  // namespace

size_t Clients::Client::drain() {
  const size_t bytes = pool.drain(decoder);
  decoder.end_of_drain();
  return bytes;
}

void Clients::Client::count_dropped() {
  // More than this between two looks cannot have been counted by the agent.
  constexpr uint64_t kMaxBelievable = uint64_t{1} << 44;
  const uint64_t total = pool.pool().dropped.load(std::memory_order_relaxed);
  const uint64_t added = total - std::exchange(dropped, total);
  if (added > kMaxBelievable) return decoder.note_overwritten();
  decoder.add_dropped(added);
}

std::vector<pid_t> Clients::accept_waiting(const Acceptor& acceptor) {
  std::vector<pid_t> callers;
  for (int count = 0; count < 64; ++count) {
    const UniqueFd socket(accept4(acceptor.descriptor(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!socket) {
      const bool is_short = errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS;
      // The kernel looks for a free descriptor before it looks for a caller.
      if (is_short && count == 0 && !std::exchange(has_failed_to_accept_, true))
        out_.add_gap(
            0, "processes may not be recorded, because the recorder cannot answer them: " + error_text());
      break;
    }
    const std::optional<ucred> peer = wire::peer_of(socket.get());
    if (!peer) continue;
    callers.push_back(peer->pid);
    try {
      admit(socket.get(), *peer);
    } catch (const std::system_error& error) {
      out_.add_gap(0, fmt::format("a process is not recorded: {}", error.what()));
    }
  }
  return callers;
}

void Clients::admit(int socket, const ucred& peer) {
  if (peer.uid != geteuid()) {
    // Once, or another user could fill the trace.
    if (!strangers_.insert(peer.uid).second) return;
    return out_.add_gap(
        0, fmt::format("a process of user {} is not recorded; run gputap as that user", peer.uid));
  }
  const std::optional<ProcessStatus> status = process_status(peer.pid);
  // It gave up waiting and has ended, or /proc is not that of the recorder's pid namespace.
  const uint64_t start_time = status ? status->start_time : 0;
  if (const auto earlier = find(peer.pid); earlier != clients_.end()) {
    const bool is_same_process = earlier->start_time == start_time;
    remove(earlier, {.fate = is_same_process ? ExitKind::kReplaced : exit_kind_after(earlier->farewell())});
  }
  const std::string command = stored_command(command_line_of(peer.pid));
  const Identity identity{++last_process_, static_cast<uint32_t>(peer.pid), out_.intern(command)};
  Client& client = clients_.emplace_back(identity, start_time, settings_, clock_, out_, consumers_);
  client.pool.pool().order.store(order_.bits(), std::memory_order_relaxed);
  if (!client.pool.take_message().send(socket)) {
    clients_.pop_back();
    out_.add_gap(0, "a process is not recorded, because the recorder was too slow to answer it");
  }
}

size_t Clients::drain() {
  if (clock_.is_due(clock_ns())) clock_.add(read_both_clocks(settings_.clock));
  size_t bytes = 0;
  for (Client& client : clients_) bytes += client.drain();
  if (consumers_.native_frames != nullptr) consumers_.native_frames->advance();
  return bytes;
}

void Clients::complete_stacks() const {
  if (consumers_.native_frames != nullptr) consumers_.native_frames->finish();
}

void Clients::write_pending() {
  for (Client& client : clients_) {
    client.count_dropped();
    client.decoder.write_pending({clock_ns()});
  }
}

void Clients::give_order(wire::Order order) {
  if (std::exchange(order_, order).bits() == order.bits()) return;
  for (Client& client : clients_) client.pool.pool().order.store(order.bits(), std::memory_order_relaxed);
}

size_t Clients::count_late_for(wire::Order order) const {
  return static_cast<size_t>(std::ranges::count_if(clients_, [&](const Client& client) {
    const uint32_t obeyed = client.pool.pool().obeyed.load(std::memory_order_acquire);
    return obeyed != 0 && wire::Order::from_bits(obeyed).request != order.request;
  }));
}

bool Clients::is_any_stalled(uint64_t elapsed_ns, uint64_t limit_ns) {
  bool is_any = false;
  for (Client& client : clients_) is_any = client.decoder.is_stalled(elapsed_ns, limit_ns) || is_any;
  return is_any;
}

std::vector<Range> Clients::open_ranges() const {
  std::vector<Range> ranges;
  for (const Client& client : clients_) {
    client.decoder.visit_open_ranges([&](const Range& range) { ranges.push_back(range); });
  }
  return ranges;
}

void Clients::visit_texts(const TextVisitor& visit) const {
  for (const Client& client : clients_) client.decoder.visit_texts(visit);
}

Clients::Iterator Clients::find(pid_t pid) {
  return std::find_if(clients_.begin(), clients_.end(), [&](const Client& client) {
    return client.identity.pid == static_cast<uint32_t>(pid);
  });
}

Clients::Iterator Clients::remove(Iterator client, ProcessEnd end) {
  client->drain();
  client->count_dropped();
  client->decoder.finish(end.fate == ExitKind::kExited || end.fate == ExitKind::kReplaced);
  if (!client->pool.is_used()) {
    out_.add_gap(0,
                 "a process is not recorded: it could not map the recorder's memory, or ended before it had");
    return clients_.erase(client);
  }
  end.end = {clock_ns()};
  end.process = client->identity.process;
  out_.add(end);
  kills_ += end.fate == ExitKind::kKilled ? 1 : 0;
  return clients_.erase(client);
}

void Clients::on_reaped(pid_t pid, int wait_status) {
  const auto client = find(pid);
  if (client == clients_.end()) return;
  ProcessEnd end{.fate = ExitKind::kReplaced};
  if (client->farewell() != wire::Farewell::kExec) {
    end = with_wait_status(
        ProcessEnd{.fate = WIFSIGNALED(wait_status) ? ExitKind::kKilled : ExitKind::kExited}, wait_status);
  }
  remove(client, end);
}

void Clients::remove_dead() {
  for (auto client = clients_.begin(); client != clients_.end();) {
    const auto pid = static_cast<pid_t>(client->identity.pid);
    const std::optional<ProcessStatus> status = process_status(pid);
    // The recorder's own children wait to be reaped, which tells more.
    const bool is_there =
        status ? status->start_time == client->start_time && (status->is_alive || status->parent == getpid())
               : kill(pid, 0) == 0;
    client = is_there ? std::next(client) : remove(client, {.fate = exit_kind_after(client->farewell())});
  }
}

size_t Clients::abandon_all() {
  remove_dead();
  size_t running = 0;
  while (!clients_.empty()) {
    const wire::Farewell farewell = clients_.front().farewell();
    running += farewell == wire::Farewell::kNone ? 1 : 0;
    remove(clients_.begin(),
           {.fate = farewell == wire::Farewell::kNone ? ExitKind::kLeftRunning : exit_kind_after(farewell)});
  }
  return running;
}

}  // namespace gputap::record

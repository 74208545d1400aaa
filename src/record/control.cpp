#include "record/control.h"

#include <fmt/core.h>
#include <poll.h>

#include <climits>
#include <fstream>
#include <set>

#include "base/system.h"
#include "record/listening.h"
#include "schema/socket.h"

namespace gputap::record {
namespace {

constexpr size_t kMaxSilentCallers = 64;
constexpr uint64_t kCallerPatience = 30 * kSecond;
constexpr uint64_t kGreetingPatience = 5 * kSecond;
// A large snapshot on a slow disk.
constexpr int kReplyPatienceMs = 600'000;

std::string control_prefix() { return fmt::format("gputap-control-{}-", geteuid()); }

void send_text(int socket, std::string_view text) {
  ::send(socket, text.data(), text.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

// Empty where none comes.
std::string receive_text(int socket, int patience_ms) {
  pollfd watched{socket, POLLIN, 0};
  std::string text(size_t{2} * PATH_MAX, '\0');
  const ssize_t size =
      poll(&watched, 1, patience_ms) == 1 ? recv(socket, text.data(), text.size(), MSG_DONTWAIT) : 0;
  text.resize(static_cast<size_t>(std::max<ssize_t>(size, 0)));
  return text;
}

std::set<std::string> control_socket_names() {
  std::set<std::string> names;
  std::ifstream sockets("/proc/net/unix");
  const std::string wanted = " @" + control_prefix();
  for (std::string line; std::getline(sockets, line);) {
    if (const size_t at = line.find(wanted); at != std::string::npos) names.insert(line.substr(at + 2));
  }
  return names;
}

}  // namespace

void ControlSocket::Caller::answer(const Reply& reply) const {
  send_text(socket.get(), (reply.is_done ? "+" : "-") + reply.text);
}

ControlSocket::ControlSocket(const std::string& recorder, const std::filesystem::path& trace)
    : socket_(trace.empty() ? UniqueFd() : listen_as(unique_socket_name(control_prefix()))),
      greeting_(recorder + " " + trace.string()) {}

void ControlSocket::accept_waiting() {
  for (size_t count = 0; count < kMaxSilentCallers; ++count) {
    UniqueFd socket(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!socket) return;
    const std::optional<ucred> peer = wire::peer_of(socket.get());
    if (!peer || peer->uid != geteuid()) continue;
    send_text(socket.get(), greeting_);
    if (silent_.size() == kMaxSilentCallers) silent_.erase(silent_.begin());
    silent_.push_back({std::move(socket), clock_ns()});
  }
}

std::vector<ControlSocket::Caller> ControlSocket::take_callers() {
  std::vector<Caller> callers;
  for (Caller& caller : silent_) {
    const ssize_t size = recv(caller.socket.get(), &caller.request, 1, MSG_DONTWAIT);
    if (size == 1) {
      callers.push_back({std::move(caller.socket), clock_ns(), caller.request});
    } else if (size == 0 || errno != EAGAIN || clock_ns() - caller.since_ns > kCallerPatience) {
      caller.socket = {};
    }
  }
  std::erase_if(silent_, [](const Caller& caller) { return !caller.socket; });
  return callers;
}

std::vector<RunningRecorder> RunningRecorder::find_all() {
  std::vector<RunningRecorder> found;
  for (const std::string& name : control_socket_names()) {
    RunningRecorder recorder;
    recorder.socket_ = UniqueFd(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const wire::SocketAddress address(name);
    if (connect(recorder.socket_.get(), address.get(), address.size()) != 0) continue;
    // Anybody can take such a name.
    const std::optional<ucred> peer = wire::peer_of(recorder.socket_.get());
    if (!peer || peer->uid != geteuid()) continue;
    recorder.pid = peer->pid;
    found.push_back(std::move(recorder));
  }
  const uint64_t deadline = clock_ns() + kGreetingPatience;
  for (RunningRecorder& recorder : found) {
    const uint64_t left_ns = deadline - std::min(deadline, clock_ns());
    const std::string greeting =
        receive_text(recorder.socket_.get(), static_cast<int>(left_ns / kMillisecond));
    const size_t blank = greeting.find(' ');
    if (blank == std::string::npos) continue;
    recorder.joining_socket = greeting.substr(0, blank);
    recorder.trace = greeting.substr(blank + 1);
  }
  return found;
}

void RunningRecorder::send(Request request) const {
  if (!trace.empty()) send_text(socket_.get(), std::string(1, static_cast<char>(request)));
}

Reply RunningRecorder::receive() const {
  const std::string text = trace.empty() ? "" : receive_text(socket_.get(), kReplyPatienceMs);
  if (text.empty()) return {false, "it does not answer; it is stopped, or has just ended"};
  return {text[0] == '+', text.substr(1)};
}

}  // namespace gputap::record

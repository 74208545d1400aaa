#include "telemetry/module_process.h"

#include <fcntl.h>

#include "base/children.h"

namespace gputap::telemetry {
namespace {

using Kind = Packet::Kind;

// Far more than 128 GPUs have.
constexpr size_t kMaxValues = size_t{1} << 16;

// Its signals stay blocked: Ctrl-C and systemd reach it too, and it must outlast them until gputap hangs up.
[[noreturn]] void become_runner(int socket, const char* runner, const char* module) {
  const int kept = fcntl(socket, F_DUPFD, kRunnerSocket + 1);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  // Whatever a module prints must not end up among the values.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  dup2(kept, kRunnerSocket);
  closefrom(kRunnerSocket + 1);
  execl(runner, runner, module, nullptr);
  send_items<char>(kRunnerSocket, {Kind::kFailed, GPUTAP_MODULE_NOT_LOADED},
                   std::string("cannot run ") + runner + ": " + error_text());
  _exit(1);
}

}  // namespace

ModuleProcess::ModuleProcess(const std::filesystem::path& runner, const std::filesystem::path& module) {
  auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
  socket_ = std::move(ours);
  fcntl(socket_.get(), F_SETFL, O_NONBLOCK);
  // It is nobody's child, so that a recorder never takes it for part of its command.
  const AllSignalsBlocked inherited;
  fork_detached([&, socket = theirs.get()] { become_runner(socket, runner.c_str(), module.c_str()); });
}

void ModuleProcess::set_watches(const Watches& wanted) {
  const auto send_surplus = [&](Kind kind, const Watches& these, const Watches& others) {
    std::vector<gputap_field_t> surplus;
    for (const auto& [gpu, field] : these) {
      if (!others.contains({gpu, field})) surplus.push_back({gpu, field});
    }
    return surplus.empty() || send_items<gputap_field_t>(socket_.get(), {kind}, surplus);
  };
  if (!send_surplus(Kind::kWatch, wanted, watches_) || !send_surplus(Kind::kUnwatch, watches_, wanted))
    end(GPUTAP_MODULE_DEVICE_ERROR, "it takes no more requests");
  watches_ = wanted;
}

void ModuleProcess::begin_reading() {
  values_.clear();
  state_ = State::kReading;
  if (!send_items(socket_.get(), {Kind::kRead})) end(GPUTAP_MODULE_DEVICE_ERROR, "it takes no more requests");
}

void ModuleProcess::receive() {
  for (Packet packet; state_ != State::kEnded;) {
    if (!receive_packet(socket_.get(), packet)) {
      if (errno != EAGAIN) end(GPUTAP_MODULE_DEVICE_ERROR, "it crashed");
      return;
    }
    const auto [kind, status, time_ns] = packet.header;
    if (kind == Kind::kFailed) return end(status, packet.payload);
    if (kind == Kind::kFields) fields_ = packet.items<uint32_t>();
    if (kind == Kind::kValues && state_ != State::kIdle) {
      for (const gputap_field_value_t& value : packet.items<gputap_field_value_t>())
        values_.push_back({value, time_ns});
      if (values_.size() > kMaxValues)
        return end(GPUTAP_MODULE_DEVICE_ERROR, "it gives over 65,536 values at once");
    }
    if (kind == Kind::kDone) {
      status_ = status;
      state_ = State::kIdle;
    }
  }
}

void ModuleProcess::hang_up() { shutdown(socket_.get(), SHUT_WR); }

void ModuleProcess::end(gputap_module_status_t status, std::string why) {
  // A forked command may still hold a copy of the socket.
  shutdown(socket_.get(), SHUT_RDWR);
  state_ = State::kEnded;
  status_ = status;
  failure_ = std::move(why);
  values_.clear();
}

}  // namespace gputap::telemetry

#include "record/signal_relay.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/children.h"
#include "base/system.h"
#include "record/proc.h"

namespace gputap::record {
namespace {

// Slurm and systemd signal the processes of a job one by one, so the witness may get its turn late.
constexpr uint64_t kWitnessPatience = 10 * kMillisecond;
constexpr int kAnswerTimeoutMs = 200;

sigset_t only(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

[[noreturn]] void be_witness(int socket) {
  // `pkill gputap` must not reach the witness, or its signal would be taken for the group's.
  prctl(PR_SET_NAME, "signal-witness");
  size_t command_line_size = 0;
  for (const std::string& argument : command_line_of(getpid())) command_line_size += argument.size() + 1;
  std::memset(program_invocation_name, 0, command_line_size);
  // It holds nothing open that somebody might wait on.
  dup2(socket, 0);
  closefrom(1);
  std::array<char, 2> message{};
  while (read(0, message.data(), 1) == 1) {
    const sigset_t wanted = only(message[0]);
    const timespec patience = to_timespec(kWitnessPatience);
    message[1] = sigtimedwait(&wanted, nullptr, &patience) > 0 ? 1 : 0;
    if (write(0, message.data(), message.size()) < 0) break;
  }
  _exit(0);
}

// It is nobody's child, so that the command is the recorder's only one. It ends when the socket closes.
UniqueFd start_witness() {
  auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
  fork_detached([socket = theirs.get()] { be_witness(socket); });
  return std::move(ours);
}

// As the default action would have: the shell sees the job stop when the recorder does.
void stop_self(int signal) {
  const sigset_t set = only(signal);
  (void)raise(signal);
  sigprocmask(SIG_UNBLOCK, &set, nullptr);
  sigprocmask(SIG_BLOCK, &set, nullptr);
}

}  // namespace

void InheritedSignals::restore() const {
  sigaction(SIGCHLD, &on_child, nullptr);
  sigprocmask(SIG_SETMASK, &mask, nullptr);
}

SignalRelay::SignalRelay() {
  // An ignored SIGCHLD would have the kernel throw the command's status away.
  struct sigaction by_default {};
  sigaction(SIGCHLD, &by_default, &inherited_.on_child);
  // The recorder's own faults still kill it: the kernel unblocks those.
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &inherited_.mask);
  witness_ = start_witness();
  signals_ = UniqueFd(signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_) throw_errno("cannot watch signals");
}

bool SignalRelay::witness_has(int signal) {
  std::array<char, 2> message{static_cast<char>(signal)};
  if (send(witness_.get(), message.data(), 1, MSG_NOSIGNAL | MSG_DONTWAIT) != 1) return false;
  pollfd answer{.fd = witness_.get(), .events = POLLIN};
  while (poll(&answer, 1, kAnswerTimeoutMs) == 1 && read(answer.fd, message.data(), message.size()) == 2) {
    if (message[0] == signal) return message[1] != 0;
  }
  return false;
}

bool SignalRelay::relay(pid_t command) {
  bool asks_to_stop = false;
  signalfd_siginfo info{};
  while (read(signals_.get(), &info, sizeof info) == sizeof info) {
    const auto signal = static_cast<int>(info.ssi_signo);
    // SIGPIPE and SIGXFSZ from the recorder's own writes name it as their sender.
    if (signal == SIGCHLD || info.ssi_pid == static_cast<uint32_t>(getpid())) continue;
    const bool has_it_already = witness_has(signal) && getpgid(command) == getpgrp();
    if (command != 0 && !has_it_already) {
      if (info.ssi_code == SI_QUEUE) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the value is the sender's, and only passed on
        sigqueue(command, signal, {.sival_ptr = reinterpret_cast<void*>(info.ssi_ptr)});
      } else {
        kill(command, signal);
      }
    }
    if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) stop_self(signal);
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    const bool is_final = signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
    asks_to_stop = asks_to_stop || (is_final && action.sa_handler != SIG_IGN);
  }
  return asks_to_stop;
}

}  // namespace gputap::record

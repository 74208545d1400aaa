#include "record/command.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>

#include "base/children.h"
#include "base/system.h"

namespace gputap::record {
namespace {

constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;

// The recorder has one thread, so its child may allocate.
[[noreturn]] void run_when_told(int channel, std::vector<std::string> arguments,
                                const Environment& environment, const InheritedSignals& signals) {
  char go = 0;
  if (read(channel, &go, 1) != 1) _exit(kCannotRun);
  for (const auto& [name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  signals.restore();
  execvp(pointers[0], pointers.data());
  const int error = errno;
  send(channel, &error, sizeof error, MSG_NOSIGNAL);
  _exit(kCannotRun);
}

}  // namespace

CommandNotStarted::CommandNotStarted(const std::string& program, int error)
    : std::runtime_error(program + ": " +
                         (error == ENOENT && program.find('/') == std::string::npos ? "command not found"
                                                                                    : error_text(error))),
      exit_status_(error == ENOENT ? kNotFound : kCannotRun) {}

HeldCommand::HeldCommand(const std::vector<std::string>& arguments, const Environment& environment,
                         const InheritedSignals& signals)
    : program_(arguments.at(0)) {
  auto [ours, theirs] = socket_pair(SOCK_STREAM);
  channel_ = std::move(ours);
  pid_ = fork();
  if (pid_ < 0) throw_errno("cannot fork");
  if (pid_ == 0) {
    channel_.reset();
    run_when_told(theirs.get(), arguments, environment, signals);
  }
}

void HeldCommand::start() {
  send(channel_.get(), "", 1, MSG_NOSIGNAL);
  // A successful exec closes the other end.
  int error = 0;
  if (read(channel_.get(), &error, sizeof error) != sizeof error) return channel_.reset();
  waitpid(pid_, nullptr, 0);
  throw CommandNotStarted(program_, error);
}

void fill_closed_standard_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

void let_go_of_input_and_output() {
  const UniqueFd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  dup2(nothing.get(), STDIN_FILENO);
  dup2(nothing.get(), STDOUT_FILENO);
}

}  // namespace gputap::record

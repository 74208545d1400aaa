// Passes the recorder's signals on to the command, each exactly once.
#pragma once

#include <sys/types.h>

#include <csignal>

#include "base/unique_fd.h"

namespace gputap::record {

// What the recorder was started with, and the command must be too.
struct InheritedSignals {
  sigset_t mask{};
  struct sigaction on_child {};

  void restore() const;
};

// Recorder and command share a process group, so that job control and the terminal work unchanged. A signal
// sent to the group then reaches the command by itself, and a second Ctrl-C would cut its clean-up short.
// The kernel does not say whether a signal was sent to the group. So a witness process sits in the group
// with all signals blocked, and whatever it has received too is not passed on.
class SignalRelay {
 public:
  // Starts the witness, so make it before the recorder adopts orphans. Signals stay blocked afterwards too:
  // one that comes too late for the command must not change the exit status.
  SignalRelay();

  const InheritedSignals& inherited() const { return inherited_; }
  int descriptor() const { return signals_.get(); }

  // `command` is 0 once it has ended. Returns whether one of the signals asks the job to stop.
  bool relay(pid_t command);

 private:
  bool witness_has(int signal);

  InheritedSignals inherited_;
  UniqueFd signals_;
  UniqueFd witness_;
};

}  // namespace gputap::record

// Starts the user's command.
#pragma once

#include <sys/types.h>

#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "record/signal_relay.h"

namespace gputap::record {

// Variables to set on top of the recorder's own.
using Environment = std::map<std::string, std::string>;

class CommandNotStarted : public std::runtime_error {
 public:
  CommandNotStarted(const std::string& program, int error);

  // 127 where it was not found, else 126, as in a shell.
  int exit_status() const { return exit_status_; }

 private:
  int exit_status_;
};

// The process is forked at once and held, because its pid goes into the trace's name and the trace must be
// open before it runs. If it is never started, it ends without a sound.
class HeldCommand {
 public:
  HeldCommand(const std::vector<std::string>& arguments, const Environment& environment,
              const InheritedSignals& signals);

  pid_t pid() const { return pid_; }
  // Throws CommandNotStarted.
  void start();

 private:
  std::string program_;
  pid_t pid_ = 0;
  UniqueFd channel_;
};

// With a standard stream closed, the trace could get its number and be written over with messages. The
// stand-ins close on exec, so the command finds the streams as they were.
void fill_closed_standard_streams();

// Whoever is at the other end of a pipe must see it close when the command closes it.
void let_go_of_input_and_output();

}  // namespace gputap::record

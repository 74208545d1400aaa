#include "record/setup/child.h"

#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/system.h"
#include "base/text/output/terminal.h"

namespace gputap::record {

bool succeeds_in_child(const std::string& what, const std::function<void()>& work) {
  // It can be inherited as ignored, and then leaves no status to wait for.
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child == 0) {
    // Standard output is the application's.
    dup2(STDERR_FILENO, STDOUT_FILENO);
    int status = 0;
    try {
      work();
    } catch (const std::exception& error) {
      tell(error.what());
      status = EXIT_FAILURE;
    }
    (void)std::fflush(nullptr);
    _exit(status);
  }
  int status = 0;
  const bool has_run = child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child;
  if (!has_run) tell("cannot start a process for " + what + ": " + error_text());
  if (WIFSIGNALED(status)) tell(what + " was ended by a signal: " + strsignal(WTERMSIG(status)));
  (void)std::signal(SIGCHLD, on_child);
  return has_run && status == 0;
}

}  // namespace gputap::record

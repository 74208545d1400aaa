#include "cli/record_plugins.h"

#include <sys/wait.h>

#include <cstring>

#include "cli/text.h"
#include "formats/out/plugin.h"

namespace gputap::cli {
namespace {

bool succeeds_in_child(const std::function<void()>& work) {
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
      status = kExitFailure;
    }
    (void)std::fflush(nullptr);
    _exit(status);
  }
  int status = 0;
  const bool has_run = child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child;
  if (!has_run) tell("cannot start a process for the plugin: " + error_text());
  if (WIFSIGNALED(status))
    tell(std::string("a plugin was ended by a signal: ") + strsignal(WTERMSIG(status)));
  (void)std::signal(SIGCHLD, on_child);
  return has_run && status == 0;
}

}  // namespace

bool can_load_plugins(const PluginArguments& plugins) {
  return plugins.files.empty() || succeeds_in_child([&] {
           for (const std::string& file : plugins.files) formats::Plugin{file};
         });
}

void run_plugins(const PluginArguments& plugins, const std::string& trace,
                 const recorder::InheritedSignals& signals) {
  for (const std::string& file : plugins.files) {
    const bool has_succeeded = succeeds_in_child([&] {
      signals.restore();
      store::TraceFile recorded(trace);
      analysis::Timeline timeline({&recorded, 1}, {});
      formats::Plugin(file).run(timeline, plugins.argument);
    });
    if (!has_succeeded) tell("the trace is not affected; `gputap export --plugin` runs the plugin again");
  }
}

}  // namespace gputap::cli

#include <fmt/core.h>

#include "base/text/counts.h"
#include "base/text/output/terminal.h"
#include "cli/commands.h"
#include "cli/running_jobs.h"

namespace gputap::cli {

int run_serve(const ServeArguments& arguments) {
  const sigset_t stopping = telemetry::stopping_signals();
  sigprocmask(SIG_BLOCK, &stopping, nullptr);
  (void)std::signal(SIGPIPE, SIG_IGN);
  // As a container's first process, it inherits the modules' processes.
  (void)std::signal(SIGCHLD, SIG_IGN);
  RunningJobs jobs(arguments.job_folders, arguments.options.interval_ns);
  const telemetry::Selection& selection = arguments.options.selection;
  telemetry::Sampler sampler({record::library_folder(), arguments.module_files, selection.needs_counters()},
                             tell);
  sampler.check(selection);
  telemetry::serve(
      arguments.address, sampler, arguments.options, [&] { return jobs.latest(); },
      [&](const std::string& address) {
        tell(fmt::format("serving the host and {} at http://{}/metrics",
                         counted(sampler.modules().gpus().size(), "GPU"), address));
      });
  return 0;
}

}  // namespace gputap::cli

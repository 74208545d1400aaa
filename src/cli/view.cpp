#include "cli/view.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/signalfd.h>

#include <array>
#include <deque>

#include "base/text/output/terminal.h"
#include "cli/traces.h"
#include "view/index_cache.h"
#include "view/server.h"

namespace gputap::cli {
namespace {

std::pair<std::optional<Traces>, view::RunOptions> open_run(const std::vector<std::string>& operands,
                                                            const TraceArguments& arguments) {
  view::RunOptions options{operands, arguments.run, arguments.selection, arguments.step_range};
  if (view::is_cached(options)) return {std::nullopt, options};
  Traces traces = open_traces(operands, arguments.run);
  // The newest trace here stays the one that it was.
  if (operands.empty()) options.operands.assign(traces.paths.begin(), traces.paths.end());
  return {std::move(traces), options};
}

// The URL is printed, so nothing is lost where this fails.
void open_browser(std::string url) {
  if (!environment_value("SSH_CONNECTION").empty() ||
      (environment_value("DISPLAY").empty() && environment_value("WAYLAND_DISPLAY").empty()))
    return;
  // The browser outlives Ctrl-C, and has its signals as they were.
  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&settings, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&settings, &signals);
  posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  std::string program = "xdg-open";
  const std::array<char*, 3> words{program.data(), url.data(), nullptr};
  posix_spawnp(nullptr, program.c_str(), nullptr, &settings, words.data(), environ);
  posix_spawnattr_destroy(&settings);
}

void announce(const view::Server& server, const ViewArguments& arguments) {
  const std::string& given = arguments.address.host;
  const std::string host = given == "0.0.0.0" || given == "::" ? host_name() : given;
  print(server.url(host) + "\n");
  if (server.is_on_loopback()) {
    const std::string_view user = environment_value("USER");
    tell(fmt::format("from another machine, first run there: ssh -N -L {}:{} {}{}{}", server.port(),
                     http::authority(host, server.port()), user, user.empty() ? "" : "@", host_name()));
  } else {
    tell("other machines can reach this server, and nothing that it sends is encrypted, the token included");
  }
  tell("Ctrl-C stops the server");
  if (!arguments.is_no_open) open_browser(server.one_time_url(host));
}

}  // namespace

int run_view(const ViewArguments& arguments) {
  view::Server server(arguments.address.host, arguments.address.port);
  view::Served served{{}, view::Sources(arguments.source_folders), arguments.sql_limit_ns};
  std::vector<std::pair<std::optional<Traces>, view::RunOptions>> opened;
  opened.push_back(open_run(arguments.traces.operands, arguments.traces));
  if (!arguments.beside.empty()) opened.push_back(open_run(arguments.beside, arguments.traces));
  const sigset_t stopping = telemetry::stopping_signals();
  sigprocmask(SIG_BLOCK, &stopping, nullptr);
  (void)std::signal(SIGPIPE, SIG_IGN);
  const UniqueFd signals(signalfd(-1, &stopping, SFD_CLOEXEC));
  announce(server, arguments);

  std::deque<view::FollowedRun> runs;
  for (auto& [traces, options] : opened)
    served.runs.push_back(&runs.emplace_back(std::move(traces), std::move(options)));
  server.run(served, signals.get());
  view::discard_unfinished_indexes();
  // Threads are still reading what destructors would take away.
  _exit(0);
}

}  // namespace gputap::cli

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/text/output/terminal.h"
#include "base/words.h"
#include "cli/commands.h"
#include "record/proc.h"

namespace gputap::cli {
namespace {

using record::RunningRecorder;

bool is_under(pid_t process, pid_t ancestor) {
  for (auto status = record::process_status(process); status;
       status = record::process_status(status->parent)) {
    if (status->pid == ancestor) return true;
  }
  return false;
}

// A path that exists comes first, so a trace may be named like a pid.
bool is_meant(const RunningRecorder& recorder, const std::string& target) {
  std::error_code ignored;
  if (std::filesystem::exists(target, ignored)) {
    return std::filesystem::equivalent(target, recorder.trace, ignored) ||
           std::filesystem::equivalent(target, recorder.trace.parent_path(), ignored);
  }
  const std::optional<pid_t> pid = whole_number<pid_t>(target);
  return pid && is_under(*pid, recorder.pid);
}

std::string name_of(const RunningRecorder& recorder) {
  return recorder.trace.empty()
             ? fmt::format("the recorder with pid {}", recorder.pid)
             : fmt::format("the recorder of {} (pid {})", recorder.trace.string(), recorder.pid);
}

std::vector<RunningRecorder> choose_recorders(const ControlArguments& arguments) {
  std::vector<RunningRecorder> found = RunningRecorder::find_all();
  for (const std::string& target : arguments.targets) {
    if (std::ranges::none_of(found, [&](const RunningRecorder& each) { return is_meant(each, target); }))
      throw std::runtime_error("no recorder of yours is running for " + target);
  }
  const std::string_view own = environment_value(wire::kSocketVariable);
  std::erase_if(found, [&](const RunningRecorder& each) {
    if (arguments.targets.empty()) return !arguments.is_all && !own.empty() && each.joining_socket != own;
    return std::ranges::none_of(arguments.targets,
                                [&](const std::string& target) { return is_meant(each, target); });
  });
  if (found.empty()) throw std::runtime_error("no recorder of yours is running here");
  if (found.size() == 1 || arguments.is_all || !arguments.targets.empty()) return found;
  for (const RunningRecorder& each : found) tell("found " + name_of(each));
  throw std::runtime_error("several recorders are running; name one by its trace or a pid, or add --all");
}

}  // namespace

int run_control(record::Request request, const ControlArguments& arguments) {
  const std::vector<RunningRecorder> recorders = choose_recorders(arguments);
  // All are asked first, so that ranks act together.
  for (const RunningRecorder& each : recorders) each.send(request);
  int status = 0;
  for (const RunningRecorder& each : recorders) {
    const record::Reply reply = each.receive();
    if (!reply.is_done) status = kExitFailure;
    if (reply.is_done && request == record::Request::kSnapshot) {
      print(reply.text + "\n");
    } else if (!reply.text.empty()) {
      tell(name_of(each) + ": " + reply.text);
    }
  }
  return status;
}

}  // namespace gputap::cli

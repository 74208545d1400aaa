#include "record/proc.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "schema/wire.h"
#include "store/secrets.h"

namespace gputap::record {

std::optional<ProcessStatus> process_status(pid_t pid) {
  std::ifstream file("/proc/" + std::to_string(pid) + "/stat");
  std::string text;
  std::getline(file, text, '\0');
  // The name may hold anything, brackets too.
  const size_t name_begin = text.find('(');
  const size_t name_end = text.rfind(')');
  if (name_begin == std::string::npos || name_end == std::string::npos) return std::nullopt;

  ProcessStatus status{.pid = pid, .name = text.substr(name_begin + 1, name_end - name_begin - 1)};
  std::istringstream fields(text.substr(name_end + 1));
  char state = 0;
  int threads = 0;
  std::string skipped;
  fields >> state >> status.parent;
  for (int field = 5; field < 20; ++field) fields >> skipped;
  fields >> threads >> skipped >> status.start_time;
  // A main thread that has left shows as a zombie while the other threads run on.
  status.is_alive = (state != 'Z' && state != 'X') || threads > 1;
  return status;
}

std::vector<ProcessStatus> live_children_of(pid_t parent) {
  std::vector<ProcessStatus> children;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", error)) {
    const auto pid = static_cast<pid_t>(std::strtol(entry.path().filename().c_str(), nullptr, 10));
    const std::optional<ProcessStatus> status = pid > 0 ? process_status(pid) : std::nullopt;
    if (status && status->parent == parent && status->is_alive) children.push_back(*status);
  }
  return children;
}

std::vector<std::string> command_line_of(pid_t pid) {
  std::ifstream file("/proc/" + std::to_string(pid) + "/cmdline");
  std::vector<std::string> arguments;
  for (std::string argument; std::getline(file, argument, '\0');) arguments.push_back(argument);
  return arguments;
}

std::string stored_command(const std::vector<std::string>& arguments) {
  // Cut last, since half a token or URL is no longer known for one.
  return quote_command(store::masked_arguments(arguments)).substr(0, wire::kMaxTextBytes);
}

}  // namespace gputap::record

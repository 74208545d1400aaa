#include "record/proc.h"

#include <dirent.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <sstream>

#include "base/unique_fd.h"
#include "base/words.h"
#include "schema/wire.h"
#include "store/secrets.h"

namespace gputap::record {

std::optional<std::string> proc_file(pid_t pid, std::string_view name) {
  const UniqueFd file(open(fmt::format("/proc/{}/{}", pid, name).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; (size = read(file.get(), piece.data(), piece.size())) > 0;)
    text.append(piece.data(), static_cast<size_t>(size));
  return text;
}

std::vector<pid_t> all_pids() {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir("/proc"), closedir);
  if (folder == nullptr) return {};
  std::vector<pid_t> pids;
  while (const dirent* entry = readdir(folder.get())) {
    if (const auto pid = whole_number<pid_t>(entry->d_name)) pids.push_back(*pid);
  }
  std::ranges::sort(pids);
  return pids;
}

std::optional<ProcessStatus> process_status(pid_t pid) {
  const std::string text = proc_file(pid, "stat").value_or("");
  // The name may hold anything, brackets too.
  const size_t name_begin = text.find('(');
  const size_t name_end = text.rfind(')');
  const std::vector<std::string_view> fields = split(std::string_view(text).substr(name_end + 1), " ");
  if (fields.size() < 28) return std::nullopt;
  // By their numbers in proc(5).
  const auto field = [&](size_t number) { return whole_number<uint64_t>(fields[number - 3]).value_or(0); };
  return ProcessStatus{.pid = pid,
                       .parent = static_cast<pid_t>(field(4)),
                       .name = text.substr(name_begin + 1, name_end - name_begin - 1),
                       .start_time = field(22),
                       // A main thread that has left shows as a zombie while the other threads run on.
                       .is_alive = (fields[0] != "Z" && fields[0] != "X") || field(20) > 1,
                       .address_bytes = field(23),
                       .image = field(28) != 0 ? field(26) + field(28) : 0};
}

std::vector<ProcessStatus> live_children_of(pid_t parent) {
  std::vector<ProcessStatus> children;
  for (const pid_t pid : all_pids()) {
    const std::optional<ProcessStatus> status = process_status(pid);
    if (status && status->parent == parent && status->is_alive) children.push_back(*status);
  }
  return children;
}

std::vector<std::string> command_line_of(pid_t pid) {
  std::istringstream file(proc_file(pid, "cmdline").value_or(""));
  std::vector<std::string> arguments;
  for (std::string argument; std::getline(file, argument, '\0');) arguments.push_back(argument);
  return arguments;
}

std::string stored_command(const std::vector<std::string>& arguments) {
  // Cut last, since half a token or URL is no longer known for one.
  return quote_command(store::masked_arguments(arguments)).substr(0, wire::kMaxTextBytes);
}

}  // namespace gputap::record

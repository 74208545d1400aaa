#include "waves/tool.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/system.h"
#include "base/unique_fd.h"
#include "base/whole_file.h"
#include "base/words.h"

namespace gputap::waves {

std::string find_tool(const std::string& name, std::vector<std::filesystem::path> folders) {
  for (const std::string_view folder : split(environment_value("PATH"), ":")) folders.emplace_back(folder);
  for (const std::filesystem::path& folder : folders) {
    if (folder.is_absolute() && access((folder / name).c_str(), X_OK) == 0) return folder / name;
  }
  return {};
}

std::string output_of(std::vector<std::string> command, std::string_view input) {
  const UniqueFd in(memfd_create("input", MFD_CLOEXEC));
  const UniqueFd out(memfd_create("output", MFD_CLOEXEC));
  if (command[0].empty() || !write_at(in.get(), 0, input)) return {};
  command.emplace_back("/proc/self/fd/0");
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, in.get(), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&files, out.get(), STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  // The recorder blocks every signal, and Ctrl-C must still end this.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = posix_spawn(&child, arguments[0], &files, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) return {};
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return status == 0 ? read_at(out.get(), 0, static_cast<size_t>(lseek(out.get(), 0, SEEK_END)))
                     : std::string();
}

}  // namespace gputap::waves

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>

#include <boost/algorithm/string/replace.hpp>
#include <vector>

#include "base/text/names.h"
#include "base/whole_file.h"
#include "base/words.h"
#include "import/nsight.h"

namespace gputap::formats {
namespace {

// Gives nothing where it worked, and otherwise why not.
std::string run_nsys(const std::string& report, const std::string& output, bool has_payloads) {
  const UniqueFd log = temporary_file();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, log.get(), STDERR_FILENO);
  std::vector<const char*> words{"nsys", "export", "--type", "sqlite", "--output", output.c_str()};
  if (has_payloads) words.insert(words.end(), {"--include-blobs", "true"});
  words.insert(words.end(), {report.c_str(), nullptr});
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, words[0], &actions, nullptr, const_cast<char* const*>(words.data()), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return "there is no nsys on PATH";
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (status == 0 && std::filesystem::exists(output)) return {};
  return fmt::format("nsys failed on it, as it does on a newer release's report: {}",
                     trimmed(valid_text(read_at(log.get(), 0, 300))));
}

}  // namespace

NsightExport::NsightExport(const std::filesystem::path& report) {
  // Only its owner can enter it, for the export holds the job's environment.
  std::string folder = std::filesystem::temp_directory_path() / "gputap-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) throw_errno("cannot make a folder in TMPDIR");
  folder_ = folder;
  if (run_nsys(absolute(report), path(), true).empty()) return;
  // Older releases do not know that option.
  std::filesystem::remove(path());
  const std::string why_not = run_nsys(absolute(report), path(), false);
  if (why_not.empty()) return;
  std::filesystem::remove_all(folder_);
  throw std::runtime_error(fmt::format(
      "{} is in Nsight Systems' own format, and {}. Convert it where Nsight Systems is installed, and give "
      "the .sqlite file: nsys export --type sqlite '{}'",
      report.string(), why_not, boost::replace_all_copy(absolute(report).string(), "'", "'\\''")));
}

NsightExport::~NsightExport() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

}  // namespace gputap::formats

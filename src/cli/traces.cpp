#include "cli/traces.h"

#include <strings.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "cli/text.h"

namespace gputap::cli {
namespace {

namespace fs = std::filesystem;

// A recorder that was killed at once can leave an empty file, which must not hide its neighbours.
bool is_trace(const fs::directory_entry& entry) {
  if (strcasecmp(entry.path().extension().c_str(), store::kExtension.data()) != 0 || !entry.is_regular_file())
    return false;
  // macOS leaves these beside the files that it copies.
  if (entry.path().filename().string().starts_with("._")) return false;
  if (entry.file_size() == 0) tell("skipping " + entry.path().string() + ", which is empty");
  return entry.file_size() != 0;
}

fs::path newest_trace() {
  fs::directory_entry newest;
  for (const fs::directory_entry& entry : fs::directory_iterator(".")) {
    if (is_trace(entry) && (newest.path().empty() || entry.last_write_time() > newest.last_write_time()))
      newest = entry;
  }
  if (newest.path().empty()) {
    throw std::runtime_error(
        "there is no trace in this folder; name one, or make one with `gputap record -- COMMAND`");
  }
  return newest.path().filename();
}

std::vector<fs::path> expand(const std::string& operand) {
  std::error_code ignored;
  if (!fs::is_directory(operand, ignored)) return {operand};
  std::vector<fs::path> paths;
  for (const auto& entry :
       fs::recursive_directory_iterator(operand, fs::directory_options::skip_permission_denied)) {
    if (is_trace(entry)) paths.push_back(entry.path());
  }
  if (paths.empty()) throw std::runtime_error("the folder " + operand + " holds no .gputap file");
  std::sort(paths.begin(), paths.end());
  return paths;
}

// A large job has more ranks than the usual soft limit of 1,024.
void allow_many_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

std::vector<store::TraceFile> open_traces(const std::vector<std::string>& operands) {
  allow_many_open_files();
  std::vector<store::TraceFile> files;
  if (operands.empty()) files.emplace_back(newest_trace());
  std::set<std::pair<dev_t, ino_t>> seen;
  for (const std::string& operand : operands) {
    for (const fs::path& path : expand(operand)) {
      struct stat status {};
      if (stat(path.c_str(), &status) != 0 || seen.emplace(status.st_dev, status.st_ino).second)
        files.emplace_back(path);
    }
  }
  return files;
}

}  // namespace gputap::cli

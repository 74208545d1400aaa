#include "view/index_cache.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <vector>

#include "base/text/output/terminal.h"
#include "base/whole_file.h"

namespace gputap::view {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMostCachedBytes = uint64_t{16} << 30;
constexpr std::chrono::hours kLongestUnused{30 * 24};
constexpr std::chrono::hours kLongestWriting{1};

// Empty where the user has no home.
fs::path cache_folder() {
  const fs::path chosen = environment_value("XDG_CACHE_HOME");
  const fs::path home = environment_value("HOME");
  return chosen.is_absolute() ? chosen / "gputap" : home.is_absolute() ? home / ".cache/gputap" : fs::path();
}

// Hosts may share the folder.
std::string own_ending() { return fmt::format(".{}.{}.partial", host_name(), getpid()); }

std::vector<fs::directory_entry> cache_entries() {
  std::error_code ignored;
  std::vector<fs::directory_entry> entries;
  for (fs::directory_iterator each(cache_folder(), ignored); each != fs::directory_iterator();
       each.increment(ignored)) {
    if (each->path().extension() == ".index" || each->path().extension() == ".partial")
      entries.push_back(*each);
  }
  return entries;
}

// What was used last stays, and so do the two newest, which are one trace's.
void trim_cache() {
  std::error_code ignored;
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  for (const fs::directory_entry& entry : cache_entries())
    files.emplace_back(entry.last_write_time(ignored), entry.path());
  std::ranges::sort(files, std::greater());
  uint64_t bytes = 0;
  for (size_t at = 0; at < files.size(); ++at) {
    const auto& [used, path] = files[at];
    const auto age = fs::file_time_type::clock::now() - used;
    const uint64_t size = fs::file_size(path, ignored);
    bytes += ignored ? 0 : size;
    if (path.extension() == ".partial" ? age > kLongestWriting
                                       : at >= 2 && (bytes > kMostCachedBytes || age > kLongestUnused))
      fs::remove(path, ignored);
  }
}

std::shared_ptr<const timeline::Index> write_to_cache(const std::string& key,
                                                      const std::function<void(int)>& write) {
  fs::create_directories(cache_folder());
  const fs::path partial = cache_folder() / fmt::format("{}.{}{}", key, gettid(), own_ending());
  // It holds the trace's names, so it is the user's alone.
  UniqueFd file(open(partial.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) throw_errno("cannot write " + partial.string());
  std::error_code ignored;
  try {
    write(file.get());
  } catch (...) {
    fs::remove(partial, ignored);
    throw;
  }
  fs::rename(partial, cache_folder() / (key + ".index"), ignored);
  trim_cache();
  return std::make_shared<timeline::Index>(std::move(file));
}

}  // namespace

std::shared_ptr<const timeline::Index> cached_index(const std::string& key) {
  if (key.empty() || cache_folder().empty()) return nullptr;
  UniqueFd file(open((cache_folder() / (key + ".index")).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return nullptr;
  futimens(file.get(), nullptr);
  try {
    return std::make_shared<timeline::Index>(std::move(file));
  } catch (const std::runtime_error&) {
    return nullptr;
  }
}

std::shared_ptr<const timeline::Index> make_index(const std::string& key,
                                                  const std::function<void(int)>& write) {
  try {
    if (!key.empty() && !cache_folder().empty()) return write_to_cache(key, write);
  } catch (const std::system_error& error) {
    tell(fmt::format(
        "{}; the next opening will read the trace again, unless XDG_CACHE_HOME names a folder with room",
        error.what()));
  }
  UniqueFd file = temporary_file();
  write(file.get());
  return std::make_shared<timeline::Index>(std::move(file));
}

void discard_unfinished_indexes() {
  std::error_code ignored;
  for (const fs::directory_entry& entry : cache_entries()) {
    if (entry.path().string().ends_with(own_ending())) fs::remove(entry.path(), ignored);
  }
}

}  // namespace gputap::view

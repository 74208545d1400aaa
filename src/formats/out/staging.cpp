#include "formats/out/staging.h"

#include <fcntl.h>
#include <fmt/core.h>

#include "base/system.h"
#include "formats/in/source.h"

namespace gputap::formats {

namespace fs = std::filesystem;

Staging::Staging(Options options, bool is_folder) : options_(std::move(options)), is_folder_(is_folder) {
  const std::string out = options_.out;
  std::error_code ignored;
  const fs::file_status status = fs::status(out, ignored);
  if (is_folder && (out == "-" || (fs::exists(status) && !fs::is_directory(status))))
    throw std::runtime_error(fmt::format("this format has several files, and {} is not a folder", out));
  if (!is_folder && (fs::is_directory(status) || out.ends_with('/')))
    throw std::runtime_error(fmt::format("this format is one file, and {} is a folder", out));
}

Staging::~Staging() {
  if (is_committed_) return;
  sinks_.clear();
  for (const File& file : files_) unlink(file.hidden.c_str());
  for (; !made_folders_.empty(); made_folders_.pop_back()) rmdir(made_folders_.back().c_str());
}

void Staging::make_folders(const fs::path& folder) {
  if (fs::exists(folder)) return;
  make_folders(folder.parent_path());
  std::error_code error;
  if (fs::create_directory(folder, error)) made_folders_.push_back(folder);
  if (error) throw std::system_error(error, "cannot make the folder " + folder.string());
}

void Staging::check_replaceable(const fs::path& path) const {
  if (!fs::exists(path)) return;
  if (fs::is_directory(path)) throw std::runtime_error(path.string() + " is a folder");
  for (const fs::path& input : options_.inputs) {
    if (fs::equivalent(input, path))
      throw std::runtime_error(path.string() +
                               " is being read, and would be replaced; choose another output");
  }
  const Source earlier = identify(path);
  if (!options_.is_forced && (earlier.is_trace() || earlier.generation != 0) && !earlier.is_export)
    throw std::runtime_error(path.string() + " is a profiler's output already; --force replaces it");
}

UniqueFd Staging::open_descriptor(const std::string& name) {
  if (options_.out == "-") return UniqueFd(dup(STDOUT_FILENO));
  const fs::path wanted = name.empty() ? options_.out : options_.out / name;
  std::error_code ignored;
  fs::path path = wanted;
  // A pipe or a device is written as it is.
  const bool is_staged = !fs::is_other(wanted, ignored);
  if (is_staged) {
    check_replaceable(wanted);
    const fs::path final = fs::weakly_canonical(fs::absolute(wanted));
    make_folders(final.parent_path());
    path = final.parent_path() / fmt::format(".gputap-{}-{}.part", getpid(), clock_ns());
    files_.push_back({path, final});
  }
  UniqueFd file(::open(path.c_str(), O_WRONLY | O_CLOEXEC | (is_staged ? O_CREAT | O_EXCL : 0), 0666));
  if (!file) throw_errno("cannot write " + wanted.string());
  return file;
}

Sink& Staging::open(const std::string& name) {
  return sinks_.emplace_back(open_descriptor(name), name.empty() ? options_.out : options_.out / name);
}

fs::path Staging::reserve(const std::string& name) {
  std::error_code ignored;
  if (options_.out == "-" || fs::is_other(name.empty() ? options_.out : options_.out / name, ignored))
    throw std::runtime_error("this format needs a regular file");
  open_descriptor(name);
  return files_.back().hidden;
}

void Staging::commit() {
  for (Sink& sink : sinks_) sink.close();
  for (const File& file : files_) {
    // What was private stays so.
    std::error_code absent;
    const fs::file_status earlier = fs::status(file.final, absent);
    if (!absent) fs::permissions(file.hidden, earlier.permissions(), absent);
    if (rename(file.hidden.c_str(), file.final.c_str()) != 0)
      throw_errno("cannot write " + file.final.string());
  }
  is_committed_ = true;
}

}  // namespace gputap::formats

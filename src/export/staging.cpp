#include "export/staging.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "base/system.h"
#include "export/earlier_files.h"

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

const store::FileAccess& Staging::access_in(const fs::path& folder) {
  const auto [entry, is_new] = accesses_.try_emplace(folder);
  if (is_new) {
    for (const fs::path& source : options_.sources) entry->second.limit_to(source, folder);
  }
  return entry->second;
}

void Staging::make_folders(const fs::path& folder) {
  if (fs::exists(folder)) return;
  make_folders(folder.parent_path());
  if (access_in(folder).create_folder(folder)) return made_folders_.push_back(folder);
  if (errno != EEXIST) throw_errno("cannot make the folder " + folder.string());
}

void Staging::check_replaceable(const fs::path& path) const {
  const fs::path file = fs::weakly_canonical(fs::absolute(path));
  if (!fs::exists(file)) return;
  if (fs::is_directory(file)) throw std::runtime_error(path.string() + " is a folder");
  const Origin origin = origin_of(file);
  bool is_input = is_among(file, options_.sources) || is_among(file, options_.inputs);
  for (fs::path folder = file; origin >= Origin::kProfiler && !is_input && folder.has_relative_path();) {
    folder = folder.parent_path();
    is_input = std::ranges::any_of(options_.inputs, [&](const fs::path& input) {
      std::error_code ignored;
      return fs::equivalent(input, folder, ignored);
    });
  }
  if (is_input)
    throw std::runtime_error(path.string() + " is being read, and would be replaced; choose another output");
  if (options_.is_forced || origin < Origin::kProfiler) return;
  throw std::runtime_error(fmt::format(
      "cannot write {}: it is {}; choose another name, remove it, or give `export` --force", path.string(),
      origin == Origin::kProfiler ? "a profiler's output already" : "there, and gputap did not write it"));
}

UniqueFd Staging::open_descriptor(const std::string& name) {
  if (options_.out == "-") return UniqueFd(dup(STDOUT_FILENO));
  const fs::path wanted = name.empty() ? options_.out : options_.out / name;
  std::error_code ignored;
  UniqueFd file;
  // A pipe or a device is written as it is.
  if (fs::is_other(wanted, ignored)) {
    file = UniqueFd(::open(wanted.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    check_replaceable(wanted);
    // Only a link that the user named is followed.
    const fs::path final = is_folder_
                               ? fs::weakly_canonical(fs::absolute(wanted).parent_path()) / wanted.filename()
                               : fs::weakly_canonical(fs::absolute(wanted));
    const fs::path folder = final.parent_path();
    store::FileAccess access = access_in(folder);
    // What was private stays so.
    access.limit_to(final, final);
    files_.push_back({wanted, folder / fmt::format(".gputap-{}-{}.part", getpid(), clock_ns()), final});
    // Another rank can remove the folder that it has just emptied.
    for (int tries = 0; !file && tries < 3; ++tries) {
      make_folders(folder);
      file = access.create_file(files_.back().hidden, O_WRONLY);
    }
  }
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

std::vector<fs::path> Staging::paths() const {
  std::vector<fs::path> paths;
  paths.reserve(files_.size());
  for (const File& file : files_) paths.push_back(file.wanted.lexically_normal());
  return paths;
}

void Staging::redirect(const fs::path& path, const fs::path& name) {
  for (File& file : files_) {
    if (file.wanted.lexically_normal() != path) continue;
    file.wanted.replace_filename(name);
    file.final.replace_filename(name);
    return;
  }
}

void Staging::finish_writing() {
  for (; !sinks_.empty(); sinks_.pop_front()) sinks_.front().close();
}

void Staging::commit() {
  finish_writing();
  for (const File& file : files_) {
    if (rename(file.hidden.c_str(), file.final.c_str()) != 0)
      throw_errno("cannot write " + file.final.string());
  }
  is_committed_ = true;
}

LimitedUmask::LimitedUmask(std::span<const fs::path> sources) {
  store::FileAccess access;
  for (const fs::path& source : sources) access.limit_to(source, ".");
  earlier_ = umask(access.as_umask());
}

LimitedUmask::~LimitedUmask() { umask(earlier_); }

}  // namespace gputap::formats

#include "recorder/trace_destination.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/system.h"
#include "store/trace_file.h"

namespace gputap::recorder {
namespace {

using Path = std::filesystem::path;

constexpr mode_t kFileMode = 0666;

Path numbered(const Path& path, int number) {
  return Path(path).replace_extension(fmt::format(".{}{}", number, path.extension().string()));
}

// Creating it is what decides, among several recorders, whose name it is.
UniqueFd create(const Path& path) {
  UniqueFd file(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, kFileMode));
  if (!file && errno != EEXIST) throw_errno("cannot create " + path.string());
  return file;
}

// Some cluster file systems have no locks. A trace that is still being written is then moved like any
// other, which does it no harm.
bool is_locked_by_another(int file) { return flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; }

}  // namespace

TraceDestination::TraceDestination(const Path& wanted) : wanted_(wanted) {
  std::error_code ignored;
  if (wanted.has_parent_path()) std::filesystem::create_directories(wanted.parent_path(), ignored);
  Claim claim = Claim::kTryAgain;
  while (claim == Claim::kTryAgain) claim = claim_wanted();
  if (claim == Claim::kClaimed) return;
  for (int number = 1; !claim_new(numbered(wanted, number));) ++number;
  remark_ = fmt::format(
      "another recorder is writing {}, so this trace is {}; %rank% or %pid% in -o tells them apart",
      wanted.string(), path_.string());
}

bool TraceDestination::claim_new(const Path& path) {
  UniqueFd file = create(path);
  // Another recorder can take the new file for an empty one that it may use.
  if (!file || is_locked_by_another(file.get())) return false;
  file_ = std::move(file);
  path_ = path;
  is_created_ = true;
  return true;
}

TraceDestination::Claim TraceDestination::claim_wanted() {
  if (claim_new(wanted_)) return Claim::kClaimed;
  UniqueFd file(::open(wanted_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, kFileMode));
  struct stat opened {};
  if (!file || fstat(file.get(), &opened) != 0) throw_errno("cannot write " + wanted_.string());
  if (S_ISREG(opened.st_mode)) {
    if (is_locked_by_another(file.get())) return Claim::kInUse;
    struct stat named {};
    if (stat(wanted_.c_str(), &named) != 0 || named.st_ino != opened.st_ino) return Claim::kTryAgain;
    if (named.st_size != 0) {
      if (!store::has_trace_header(file.get())) {
        throw std::runtime_error(wanted_.string() +
                                 " exists and is not a trace; choose another name with -o");
      }
      move_aside();
      return Claim::kTryAgain;
    }
  }
  // An empty file, as mktemp makes, or a device or pipe.
  file_ = std::move(file);
  path_ = wanted_;
  return Claim::kClaimed;
}

void TraceDestination::move_aside() {
  int number = 1;
  while (!create(numbered(wanted_, number))) ++number;
  moved_to_ = numbered(wanted_, number);
  std::filesystem::rename(wanted_, moved_to_);
  remark_ = fmt::format("moved the earlier {} to {}", wanted_.string(), moved_to_.string());
}

void TraceDestination::undo() const {
  std::error_code ignored;
  if (!moved_to_.empty() && path_ == wanted_) {
    std::filesystem::rename(moved_to_, wanted_, ignored);
  } else if (is_created_) {
    std::filesystem::remove(path_, ignored);
  } else {
    std::filesystem::resize_file(path_, 0, ignored);
  }
}

}  // namespace gputap::recorder

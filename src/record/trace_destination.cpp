#include "record/trace_destination.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/system.h"
#include "record/run_identity.h"
#include "record/snapshots.h"
#include "store/run_facts.h"

namespace gputap::record {
namespace {

using Path = std::filesystem::path;

constexpr mode_t kFileMode = 0666;

Path numbered(const Path& path, int number) {
  return Path(path).replace_extension(fmt::format(".{}{}", number, path.extension().string()));
}

bool is_locked_by_another(int file) { return flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; }

// Some cluster file systems have no locks, or only within a host. A recorder writes at least every 10 s.
bool is_written_on_another_host(const UniqueFd& file, const struct stat& status) {
  constexpr time_t kLongestSilence = 60;
  if (time(nullptr) - status.st_mtime > kLongestSilence) return false;
  // A rank creates its file just before it writes the header. Without locks, nothing else shows that.
  if (status.st_size == 0) return job_size().value_or(1) > 1 && flock(file.get(), LOCK_EX | LOCK_NB) != 0;
  try {
    store::TraceFile trace(file.duplicate(), "");
    const store::RunFacts facts(trace);
    return facts.is_recording && !facts.has_end && facts.boot_id != this_boot_id();
  } catch (const std::runtime_error&) {
    return false;
  }
}

std::vector<Path> snapshots_of(const Path& trace) {
  const Path name = trace.extension() == store::kExtension ? trace.filename()
                                                           : Path(trace.filename()).concat(store::kExtension);
  std::vector<Path> snapshots;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(trace.parent_path() / ".", ignored)) {
    if (trace_of_snapshot(entry.path().filename()) == name)
      snapshots.push_back(trace.parent_path() / entry.path().filename());
  }
  return snapshots;
}

}  // namespace

// Creating it is what decides, among several recorders, whose name it is.
UniqueFd TraceDestination::create(const Path& path) const {
  UniqueFd file = access_.create_file(path, O_RDWR);
  if (!file && errno != EEXIST) throw_errno("cannot create " + path.string());
  return file;
}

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
    access_.limit_to(wanted_, wanted_);
    if (is_locked_by_another(file.get()) || is_written_on_another_host(file, opened)) return Claim::kInUse;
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
  for (const Path& snapshot : snapshots_of(wanted_)) {
    // NAME.snapshot-2.gputap becomes NAME.1.snapshot-2.gputap.
    Path moved = moved_to_.extension() == store::kExtension ? Path(moved_to_).replace_extension() : moved_to_;
    moved += snapshot.stem().extension().concat(store::kExtension);
    if (!create(moved)) continue;
    std::filesystem::rename(snapshot, moved);
    moved_snapshots_.emplace_back(snapshot, moved);
  }
  remark_ = fmt::format("moved the earlier {} to {}{}", wanted_.string(), moved_to_.string(),
                        moved_snapshots_.empty() ? "" : ", with its snapshots");
}

void TraceDestination::undo() const {
  std::error_code ignored;
  if (!moved_to_.empty() && path_ == wanted_) {
    std::filesystem::rename(moved_to_, wanted_, ignored);
    for (const auto& [snapshot, moved] : moved_snapshots_) std::filesystem::rename(moved, snapshot, ignored);
  } else if (is_created_) {
    std::filesystem::remove(path_, ignored);
  } else {
    std::filesystem::resize_file(path_, 0, ignored);
  }
}

}  // namespace gputap::record

#include "record/snapshots.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "base/whole_file.h"
#include "record/hidden_file.h"

namespace gputap::record {
namespace {

constexpr std::string_view kSnapshotMark = ".snapshot-";
constexpr size_t kPieceBytes = size_t{2} << 20;
// A job that loses a worker every minute must not fill the disk. The first show how it began.
constexpr size_t kMaxAutomatic = 5;

}  // namespace

std::optional<std::filesystem::path> trace_of_snapshot(const std::filesystem::path& path) {
  if (!path.stem().extension().string().starts_with(kSnapshotMark)) return std::nullopt;
  return path.parent_path() / (path.stem().stem().string() + path.extension().string());
}

void Snapshots::begin(std::span<const Range> open_ranges, Ending cause) {
  struct stat status {};
  if (fstat(trace_.descriptor(), &status) != 0 || !S_ISREG(status.st_mode))
    throw std::runtime_error("a snapshot needs a trace that goes to a regular file");
  try {
    working_path_ = hidden_beside(trace_path_, ".snapshot");
    copy_ = create_hidden_file(working_path_);
    store::TraceWriter ending = trace_.continued_in(copy_.duplicate());
    for (const Range& range : open_ranges) ending.add(range);
    ending.finish({.end{clock_ns()}, .ending = cause});
    if (ending.error()) throw std::system_error(ending.error(), "cannot write the snapshot");
  } catch (...) {
    give_up();
    throw;
  }
  // A flight recorder may let this file go meanwhile.
  source_ = UniqueFd(fcntl(trace_.descriptor(), F_DUPFD_CLOEXEC, 0));
  size_ = trace_.size();
  copied_ = 0;
  cause_ = cause;
}

std::optional<std::filesystem::path> Snapshots::copy_more() {
  try {
    const std::string piece =
        read_at(source_.get(), copied_, std::min<uint64_t>(kPieceBytes, size_ - copied_));
    if (piece.empty() || !write_at(copy_.get(), copied_, piece)) throw_errno("cannot write the snapshot");
    copied_ += piece.size();
    if (copied_ < size_) return std::nullopt;
    std::filesystem::path path = publish();
    give_up();
    return path;
  } catch (...) {
    give_up();
    throw;
  }
}

std::filesystem::path Snapshots::publish() {
  const bool is_automatic = cause_ != Ending::kRequest;
  std::filesystem::path path = is_automatic && ++automatic_count_ > kMaxAutomatic ? last_automatic_ : "";
  const std::string name =
      (trace_path_.extension() == store::kExtension ? trace_path_.stem() : trace_path_.filename()).string();
  // Creating it is what claims the name.
  for (int number = 1; path.empty(); ++number) {
    const auto next =
        trace_path_.parent_path() / fmt::format("{}{}{}{}", name, kSnapshotMark, number, store::kExtension);
    if (UniqueFd(open(next.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IWUSR))) {
      path = next;
    } else if (errno != EEXIST) {
      throw_errno("cannot create " + next.string());
    }
  }
  follow_trace_mode();
  copy_access(trace_.descriptor(), copy_.get());
  std::filesystem::rename(working_path_, path);
  published_.insert(path);
  if (is_automatic) last_automatic_ = path;
  return path;
}

void Snapshots::follow_trace_mode() {
  struct stat status {};
  if (fstat(trace_.descriptor(), &status) != 0 ||
      std::exchange(trace_mode_, status.st_mode) == status.st_mode)
    return;
  for (const std::filesystem::path& path : published_) {
    if (lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode))
      fchmodat(AT_FDCWD, path.c_str(), status.st_mode & trace_mode_ & ACCESSPERMS, AT_SYMLINK_NOFOLLOW);
  }
}

void Snapshots::give_up() {
  if (copy_) unlink(working_path_.c_str());
  copy_ = {};
  source_ = {};
}

}  // namespace gputap::record

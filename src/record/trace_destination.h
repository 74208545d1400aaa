// Opens the file for a new trace without destroying anything.
#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "base/unique_fd.h"
#include "store/file_access.h"

namespace gputap::record {

// An earlier trace of that name is moved to the first free NAME.N.gputap, with its snapshots. Where another
// recorder is still writing it, the new trace takes that name instead. Either way the new trace is no more
// readable than that one. A file of any other kind is refused.
class TraceDestination {
 public:
  explicit TraceDestination(const std::filesystem::path& wanted);

  const std::filesystem::path& path() const { return path_; }
  // What was done about an earlier file, for the user. Empty where there was none.
  const std::string& remark() const { return remark_; }
  // It holds the file's lock, and can be taken once.
  UniqueFd take_file() { return std::move(file_); }

  // Leaves things as they were, for a command that could not be started.
  void undo() const;

 private:
  enum class Claim { kClaimed, kInUse, kTryAgain };

  Claim claim_wanted();
  bool claim_new(const std::filesystem::path& path);
  void move_aside();
  UniqueFd create(const std::filesystem::path& path) const;

  std::filesystem::path wanted_;
  std::filesystem::path path_;
  std::filesystem::path moved_to_;
  // From where, and to where.
  std::vector<std::pair<std::filesystem::path, std::filesystem::path>> moved_snapshots_;
  store::FileAccess access_;
  std::string remark_;
  UniqueFd file_;
  bool is_created_ = false;
};

}  // namespace gputap::record

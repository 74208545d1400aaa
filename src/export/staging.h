// Where an export goes. Files are written under hidden names, and get their own only when all are whole.
#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "export/sink.h"
#include "store/file_access.h"

namespace gputap::formats {

// A file that is there already is replaced only if it is gputap's own export, which can be made again.
class Staging {
 public:
  struct Options {
    // "-" is standard output.
    std::filesystem::path out;
    // Replaces any other file too.
    bool is_forced = false;
    // No file is more readable than these, and none replaces them.
    std::vector<std::filesystem::path> sources;
    // These are never replaced either, nor is what else lies in the folders among them.
    std::vector<std::filesystem::path> inputs;
  };

  Staging(Options options, bool is_folder);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  // Without `commit`, it leaves things as they were.
  ~Staging();

  bool is_folder() const { return is_folder_; }

  // A file in the folder, or without a name the one file. Each is asked for once.
  Sink& open(const std::string& name = {});
  // For writers that need the file itself.
  UniqueFd open_descriptor(const std::string& name = {});
  std::filesystem::path reserve(const std::string& name = {});

  // As they were asked for.
  std::vector<std::filesystem::path> paths() const;
  // Gives one of them another name in its folder.
  void redirect(const std::filesystem::path& path, const std::filesystem::path& name);
  // Where it does not throw, all that `commit` has left to do is to name the files.
  void finish_writing();
  void commit();

 private:
  struct File {
    std::filesystem::path wanted;
    std::filesystem::path hidden;
    std::filesystem::path final;
  };

  const store::FileAccess& access_in(const std::filesystem::path& folder);
  void make_folders(const std::filesystem::path& folder);
  void check_replaceable(const std::filesystem::path& path) const;

  Options options_;
  bool is_folder_;
  // By the folder that a file goes to.
  std::map<std::filesystem::path, store::FileAccess> accesses_;
  std::vector<std::filesystem::path> made_folders_;
  std::vector<File> files_;
  std::deque<Sink> sinks_;
  bool is_committed_ = false;
};

// So that a file that other code creates meanwhile is no more readable than `sources`.
class LimitedUmask {
 public:
  explicit LimitedUmask(std::span<const std::filesystem::path> sources);
  LimitedUmask(const LimitedUmask&) = delete;
  LimitedUmask& operator=(const LimitedUmask&) = delete;
  ~LimitedUmask();

 private:
  mode_t earlier_;
};

}  // namespace gputap::formats

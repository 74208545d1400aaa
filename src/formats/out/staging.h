// Where an export goes. Files are written under hidden names, and get their own only when all are whole.
#pragma once

#include <deque>
#include <filesystem>
#include <string>
#include <vector>

#include "formats/out/sink.h"

namespace gputap::formats {

// A file that is there already is replaced, unless it is a trace that could not be made again.
class Staging {
 public:
  struct Options {
    // "-" is standard output.
    std::filesystem::path out;
    // Replaces traces too.
    bool is_forced = false;
    // These are never replaced.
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

  void commit();
  size_t file_count() const { return files_.size(); }

 private:
  struct File {
    std::filesystem::path hidden;
    std::filesystem::path final;
  };

  void make_folders(const std::filesystem::path& folder);
  void check_replaceable(const std::filesystem::path& path) const;

  Options options_;
  bool is_folder_;
  std::vector<std::filesystem::path> made_folders_;
  std::vector<File> files_;
  std::deque<Sink> sinks_;
  bool is_committed_ = false;
};

}  // namespace gputap::formats

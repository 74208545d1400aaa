// Keeps the place of rocprof's files to one run: an earlier run's files go aside, and other ranks' stay.
//
// rocprof's formats do not say which run they are of. So where names cannot tell, as with ranks, a hidden
// note beside the files has the recording's facts and lists them.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "export/staging.h"
#include "store/trace_file.h"

namespace gputap::cli {

class RocprofPlace {
 public:
  struct Names {
    // The folder that is the same for every rank and pass.
    std::filesystem::path root;
    // The same for every rank and every run with these options.
    std::string identity;
    // Patterns of all the files that such a run can leave.
    std::vector<std::string> patterns;
    // Of those that lack -o in their names, and could be another run's.
    std::vector<std::string> shared_patterns;
  };

  // Before the command runs. `inputs` are never moved.
  RocprofPlace(Names names, std::vector<std::filesystem::path> inputs, bool writes_shared_files);

  // Gives a pass's files their names. Where one is taken, they get those in `alternatives`, by their own.
  void commit(formats::Staging& staging, store::TraceFile& trace,
              const std::map<std::filesystem::path, std::filesystem::path>& alternatives);

 private:
  // Changes when a file is written or replaced.
  using Version = std::tuple<ino_t, off_t, time_t, long>;
  static std::optional<Version> version_of(const std::filesystem::path& file);

  bool find_earlier(const std::vector<std::string>& patterns);
  void set_earlier_aside();
  void write_note(int file);
  void publish_note();

  Names names_;
  std::vector<std::filesystem::path> inputs_;
  std::map<std::filesystem::path, Version> earlier_;
  // Of the first pass.
  std::optional<store::TraceFile> trace_;
  std::set<std::filesystem::path> written_;
  bool needs_note_ = false;
};

}  // namespace gputap::cli

// Exports one of rocprof's jobs under that tool's names.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "cli/rocprof/flags.h"
#include "cli/rocprof/place.h"
#include "export/event_stream.h"
#include "record/placeholders.h"

namespace gputap::cli {

class RocprofOutput {
 public:
  RocprofOutput(int generation, RocprofJob job, std::vector<std::string> command,
                std::vector<std::filesystem::path> inputs);

  // Before the command runs, so that a name that cannot be used costs no run.
  void check() const;
  const std::string& place_identity() const { return identity_; }
  RocprofPlace::Names names() const;

  void write(const std::string& trace_path, const std::filesystem::path& scratch, RocprofPlace& place);

 private:
  // How a name is made, apart from the job's options.
  struct Naming {
    int generation = 0;
    std::string pass;
    pid_t pid = 0;
    std::string suffix;
    record::Wildcards wildcards;
  };

  bool wants(const formats::Event& event, const trace::Trace& trace) const;
  bool wants_file(std::string_view kind) const;
  void leave_out_small_processes(formats::EventStream& events);
  bool has_format(std::string_view name) const;
  std::filesystem::path path_of(std::string_view kind, const Naming& naming) const;
  std::filesystem::path root() const;
  std::string claim(uint32_t pid, std::string_view kind);
  void print_rows() const;

  int generation_;
  RocprofJob job_;
  std::vector<std::string> command_;
  std::vector<std::filesystem::path> inputs_;
  std::string identity_;
  std::set<uint32_t> small_pids_;
  bool are_all_small_ = false;
  // Each with the name that it takes where its own is taken.
  std::map<std::filesystem::path, std::filesystem::path> files_;
};

}  // namespace gputap::cli

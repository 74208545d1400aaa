// The jobs that are being recorded into some folders on this host, for `gputap serve`.
#pragma once

#include <filesystem>
#include <future>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/pace.h"
#include "telemetry/exposition.h"

namespace gputap::cli {

class RunningJobs {
 public:
  // Throws where one is no folder.
  RunningJobs(const std::vector<std::string>& folders, uint64_t interval_ns);

  // For each scrape. Another thread reads the traces, and where that takes long, this gives the reading
  // before.
  std::vector<telemetry::JobState> latest();

 private:
  std::vector<telemetry::JobState> read_all();
  void read(const std::filesystem::path& path, std::vector<telemetry::JobState>& jobs);

  std::vector<std::string> folders_;
  uint64_t interval_ns_;
  std::vector<telemetry::JobState> latest_;
  uint64_t asked_ns_ = 0;
  uint64_t latest_ns_ = 0;
  // These two are the reading thread's.
  std::map<std::filesystem::path, analysis::PaceReader> readers_;
  std::set<std::filesystem::path> unreadable_;
  std::future<std::vector<telemetry::JobState>> reading_;
};

}  // namespace gputap::cli

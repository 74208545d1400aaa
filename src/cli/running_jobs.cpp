#include "cli/running_jobs.h"

#include <chrono>

#include "base/text/output/terminal.h"
#include "record/run_identity.h"
#include "store/run_facts.h"

namespace gputap::cli {
namespace {

using namespace std::chrono_literals;

// A recorder writes at least every ten seconds.
constexpr auto kLongestSilence = 30s;
constexpr auto kScrapePatience = 300ms;
constexpr uint64_t kStaleAfterNs = 150 * kSecond;

bool is_being_written(const std::filesystem::path& path) {
  std::error_code error;
  const auto written = std::filesystem::last_write_time(path, error);
  return !error && std::chrono::file_clock::now() - written < kLongestSilence;
}

}  // namespace

RunningJobs::RunningJobs(const std::vector<std::string>& folders, uint64_t interval_ns)
    : folders_(folders), interval_ns_(interval_ns) {
  for (const std::string& folder : folders) {
    if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored))
      throw std::invalid_argument("--jobs: " + folder + " is not a folder");
  }
}

void RunningJobs::read(const std::filesystem::path& path, std::vector<telemetry::JobState>& jobs) {
  store::TraceFile file(path);
  const store::RunFacts facts(file);
  if (facts.has_end || !facts.is_recording || facts.boot_id != record::this_boot_id()) return;
  for (const analysis::Pace& pace : readers_[path].read(file)) {
    jobs.push_back({facts.job.empty() ? path.stem().string() : facts.job, pace.who.pid, pace.who.rank,
                    pace.median_step_ns != 0 ? Maybe64(pace.median_step_ns) : Maybe64(), pace.busy_share,
                    pace.communication_share, pace.tensor_bytes});
  }
}

std::vector<telemetry::JobState> RunningJobs::read_all() {
  std::set<std::filesystem::path> paths;
  for (const std::string& folder : folders_) {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
         entry.increment(error)) {
      std::error_code ignored;
      if (entry->path().extension() == store::kExtension && entry->is_regular_file(ignored) &&
          is_being_written(*entry))
        paths.insert(std::filesystem::weakly_canonical(*entry, ignored));
    }
  }
  std::erase_if(readers_, [&](const auto& each) { return !paths.contains(each.first); });
  std::erase_if(unreadable_, [&](const auto& each) { return !paths.contains(each); });
  std::vector<telemetry::JobState> jobs;
  for (const std::filesystem::path& path : paths) {
    try {
      read(path, jobs);
    } catch (const std::exception& error) {
      if (unreadable_.insert(path).second) tell(error.what());
    }
  }
  return jobs;
}

std::vector<telemetry::JobState> RunningJobs::latest() {
  const auto take_within = [&](std::chrono::milliseconds patience) {
    if (!reading_.valid() || reading_.wait_for(patience) == std::future_status::timeout) return;
    latest_ = reading_.get();
    latest_ns_ = asked_ns_;
  };
  take_within(0ms);
  if (!folders_.empty() && !reading_.valid() && clock_ns() - asked_ns_ >= interval_ns_) {
    asked_ns_ = clock_ns();
    reading_ = std::async([this] { return read_all(); });
    take_within(kScrapePatience);
  }
  if (clock_ns() - latest_ns_ > interval_ns_ + kStaleAfterNs) latest_.clear();
  return latest_;
}

}  // namespace gputap::cli

// The events of several traces, merged in order of time. This is what every export reads.
#pragma once

#include <functional>
#include <span>
#include <variant>
#include <vector>

#include "analysis/merged_run.h"
#include "analysis/slice.h"

namespace gputap::analysis {

using Event = Events::In<std::variant>;

class Timeline {
 public:
  Timeline(std::span<store::TraceFile> files, const Selection& selection, Progress progress = {});

  MergedRun& run() { return run_; }
  std::span<store::TraceFile> files() const { return files_; }
  bool is_whole() const { return is_whole_; }

  // `play` then leaves out the events that it does not keep.
  void set_filter(std::function<bool(const Event&)> keeps) { keeps_ = std::move(keeps); }

  // Gives each event once, by its begin, and what encloses before what it encloses. A dispatch's counters
  // come just before it. Unfinished launches come last, and no LaunchEnd at all. Memory stays bounded.
  void play(const std::function<void(const Event&)>& visit);
  void play_records(const auto& visit) {
    play([&](const Event& event) { std::visit(visit, event); });
  }

  // Those of the dispatch that is being visited.
  std::span<const Counter> counters() const { return counters_; }

 private:
  struct Launcher {
    uint64_t correlation = 0;
    uint32_t process = 0;
    uint32_t thread = 0;
  };

  void join(Event& event);

  std::span<store::TraceFile> files_;
  MergedRun run_;
  std::vector<FileSlice> slices_;
  bool is_whole_;
  Progress progress_;
  std::function<bool(const Event&)> keeps_;
  std::vector<Counter> counters_;
  // Recent calls, since some formats do not say which thread launched a kernel.
  std::vector<Launcher> launchers_;
};

}  // namespace gputap::analysis

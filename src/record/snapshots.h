// Whole copies of a trace that is still being written.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "store/trace_writer.h"

namespace gputap::record {

// NAME.snapshot-N.gputap gives NAME.gputap, and any other path nothing.
std::optional<std::filesystem::path> trace_of_snapshot(const std::filesystem::path& path);

// One at a time. It is copied a piece at a time, so that recording goes on meanwhile.
class Snapshots {
 public:
  Snapshots(std::filesystem::path path, const store::TraceWriter& trace)
      : trace_path_(std::move(path)), trace_(trace) {}
  Snapshots(const Snapshots&) = delete;
  Snapshots& operator=(const Snapshots&) = delete;
  ~Snapshots() { give_up(); }

  bool is_copying() const { return static_cast<bool>(source_); }
  // Takes what the trace has flushed, and `open_ranges` with its strings. Both of these throw.
  void begin(std::span<const Range> open_ranges, Ending cause);
  // Gives the snapshot's path once it is whole.
  std::optional<std::filesystem::path> copy_more();
  // Takes from the snapshots so far what a chmod has taken from the trace.
  void follow_trace_mode();

 private:
  std::filesystem::path publish();
  void give_up();

  std::filesystem::path trace_path_;
  const store::TraceWriter& trace_;
  std::filesystem::path working_path_;
  UniqueFd source_;
  UniqueFd copy_;
  uint64_t copied_ = 0;
  uint64_t size_ = 0;
  Ending cause_{};
  size_t automatic_count_ = 0;
  std::filesystem::path last_automatic_;
  std::set<std::filesystem::path> published_;
  mode_t trace_mode_ = 0;
};

}  // namespace gputap::record

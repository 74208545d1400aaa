// Whole copies of a trace that is still being written.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "store/trace_writer.h"

namespace gputap::recorder {

// NAME.snapshot-N.gputap gives NAME.gputap, and any other path nothing.
std::optional<std::filesystem::path> trace_of_snapshot(const std::filesystem::path& path);

// One at a time. It is copied a piece at a time, so that recording goes on meanwhile.
class Snapshots {
 public:
  explicit Snapshots(std::filesystem::path trace) : trace_path_(std::move(trace)) {}
  Snapshots(const Snapshots&) = delete;
  Snapshots& operator=(const Snapshots&) = delete;
  ~Snapshots() { give_up(); }

  bool is_copying() const { return static_cast<bool>(source_); }
  // Takes what `trace` has flushed, and `open_ranges` with its strings. Both of these throw.
  void begin(const store::TraceWriter& trace, std::span<const Range> open_ranges, Ending cause);
  // Gives the snapshot's path once it is whole.
  std::optional<std::filesystem::path> copy_more();

 private:
  std::filesystem::path publish();
  void give_up();

  std::filesystem::path trace_path_;
  std::filesystem::path working_path_;
  UniqueFd source_;
  UniqueFd copy_;
  uint64_t copied_ = 0;
  uint64_t size_ = 0;
  Ending cause_{};
  size_t automatic_count_ = 0;
  std::filesystem::path last_automatic_;
};

}  // namespace gputap::recorder

// The metadata of several files as that of one run: one numbering of processes and strings, and one clock.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "schema/records.h"
#include "schema/table.h"
#include "trace/strings.h"
#include "trace/time_axis.h"
#include "trace/windows.h"

namespace gputap::trace {

using DeviceKey = std::tuple<uint32_t, Backend, uint32_t>;  // process, back end, agent

struct File {
  bool is_snapshot() const { return end && end->ending != Ending::kCommandEnded; }

  const store::TraceFile* stored = nullptr;
  Run run;
  std::optional<RunEnd> end;
  // Of the file as a whole, whose start a flight recorder lets go.
  Windows windows;
  // The merged numbers, by the file's own.
  std::map<uint32_t, uint32_t> processes;
};

// One program image.
struct ProcessInfo {
  bool was_stopped() const {
    return end && (end->fate == ExitKind::kKilled || end->fate == ExitKind::kLeftRunning);
  }

  // With its file's host and boot where it has none of its own.
  Process record;
  std::optional<ProcessEnd> end;
  Windows windows;
  uint32_t file = 0;
  // False where a damaged file has only its events.
  bool is_described = false;
};

class MergedRun {
 public:
  // The files must outlive it.
  explicit MergedRun(std::span<const store::TraceFile> files);
  MergedRun(const MergedRun&) = delete;
  MergedRun& operator=(const MergedRun&) = delete;
  ~MergedRun() = default;

  std::span<const File> files() const { return files_; }
  // They lie in a row.
  std::span<const store::TraceFile> stored_files() const { return {files_[0].stored, files_.size()}; }
  const TimeAxis& axis() const { return axis_; }

  // There is one Run, a RunEnd if every file has one, and a ClockAnchor if any has.
  template <class Record>
  const std::vector<Record>& all() const {
    return std::get<std::vector<Record>>(metadata_);
  }

  // By the `process` of any record. The first stands for records of no process.
  std::span<const ProcessInfo> processes() const { return processes_; }
  const Process& process(uint32_t number) const { return processes_[number].record; }
  const File& file_of(uint32_t process) const { return files_[processes_[process].file]; }
  // Its trace is a snapshot, or is still being written.
  bool is_running(const ProcessInfo& process) const {
    return !process.end && (!files_[process.file].end || files_[process.file].is_snapshot());
  }
  // A blank one where a damaged file lacks it.
  Device device(const DeviceKey& key) const;

  // The application's own bytes. Empty for an absent one.
  std::string_view string(StringId id) const { return strings_[id]; }
  size_t string_count() const { return strings_.size(); }

  // For a range that was never closed, the end of the trace.
  uint64_t closed_end_of(const auto& record) const {
    return end_of(record) != UINT64_MAX ? end_of(record) : std::max(begin_of(record), axis_.end_ns);
  }

  // Gives rows of that file their merged numbers and times.
  void adopt(size_t file, const Table& table, std::span<std::byte> rows) const;

  template <class Record>
  Record adopted(size_t file, Record record) const {
    adopt(file, table_of<Record>(), std::as_writable_bytes(std::span(&record, 1)));
    return record;
  }

 protected:
  // Gives its merged number.
  uint32_t add_process(size_t file, uint32_t own_number);

  template <class Record>
  std::vector<Record>& edit() {
    return std::get<std::vector<Record>>(metadata_);
  }

 private:
  template <class Record>
  using Vector = std::vector<Record>;

  void add_file(size_t file);
  void describe_processes();
  void merge_runs();

  TimeAxis axis_;
  Strings strings_;
  std::vector<File> files_;
  Metadata::TupleOf<Vector> metadata_;
  std::vector<ProcessInfo> processes_ = std::vector<ProcessInfo>(1);
  std::map<DeviceKey, Device> devices_;
};

}  // namespace gputap::trace

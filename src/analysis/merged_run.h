// Several traces seen as one: one numbering of processes and strings, and one time axis.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/run_description.h"
#include "analysis/time_axis.h"

namespace gputap::analysis {

enum class KernelNames : uint8_t { kDemangled, kSymbol, kBase };

class MergedRun {
 public:
  explicit MergedRun(std::span<store::TraceFile> files);

  // Leaves out the inspections that each file's slice does not keep, and their raw traces.
  void cut(std::span<const FileSlice> slices);

  const TimeAxis& axis() const { return axis_; }
  // For a range that was never closed, the end of the trace.
  uint64_t closed_end_of(const auto& record) const {
    return end_of(record) != UINT64_MAX ? end_of(record) : std::max(begin_of(record), axis_.end_ns);
  }

  // There is one Run, a RunEnd if every file has one, and a ClockAnchor if any has.
  template <class Description>
  const std::vector<Description>& all() const {
    return std::get<std::vector<Description>>(descriptions_);
  }
  // These two make up a blank one where a damaged file lacks it.
  Process process(uint32_t number) const;
  Device agent(const DeviceKey& key) const;

  // The application's own bytes.
  std::string_view bytes(StringId text) const;
  // Valid UTF-8 without NUL. It lasts until `trim_texts`.
  const std::string& text(StringId text) { return cached(text, false); }
  const std::string& demangled(StringId text) { return cached(text, true); }
  // How `demangled` gives them. Call it first.
  void set_kernel_names(KernelNames names) { kernel_names_ = names; }
  // Bounds the memory of those.
  void trim_texts();

  // Gives a record of that file its merged numbers and times.
  template <class Record>
  void adopt(size_t file, Record& record) {
    for_each_field(record, [&]<class Field>(Field& field) {
      if constexpr (std::is_same_v<Field, Time>) field.value += field ? axis_.shifts[file] : 0;
      if constexpr (std::is_same_v<Field, StringId>) field = adopt_text(file, field);
    });
    if constexpr (requires { record.process; }) record.process = adopt_process(file, record.process);
  }

 private:
  template <class Record>
  using Rows = std::vector<Record>;

  void add_file(size_t file, store::BlockReader& reader);
  StringId adopt_text(size_t file, StringId text) const;
  uint32_t adopt_process(size_t file, uint32_t process);
  const std::string& cached(StringId text, bool is_demangled);

  std::span<store::TraceFile> files_;
  TimeAxis axis_;
  Metadata::TupleOf<Rows> descriptions_;
  std::map<uint32_t, Process> processes_;
  std::map<DeviceKey, Device> agents_;

  std::map<std::pair<size_t, uint32_t>, uint32_t> process_numbers_;
  // The number before each file's first string.
  std::vector<uint32_t> text_bases_;
  // For files that name no boot.
  std::vector<std::string> made_up_boots_;
  std::unordered_map<uint64_t, std::string> texts_;
  size_t text_bytes_ = 0;
  KernelNames kernel_names_{};
};

}  // namespace gputap::analysis

// What all the tables of an Nsight Systems export refer to: its strings, processes and clock.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <set>

#include "import/numbers.h"
#include "import/sql_cells.h"

namespace gputap::formats {

class NsightFile {
 public:
  NsightFile(const Database& file, TraceBuilder& builder);

  template <size_t Count>
  void for_each(const std::string& table, std::string_view columns, const auto& visit) {
    for_each_in_table<Count>(database, table, columns, trace, visit);
  }

  // Of StringIds. That also has the environment and the program's output, so only what is used is read.
  std::string text_of(SqlCell id);
  StringId name_of(SqlCell id);

  // A global id has the thread in its lowest 24 bits, and the process in the next.
  static uint32_t thread_in(SqlCell global) { return global.bits32() & kIdMask; }
  static uint32_t pid_in(SqlCell global) { return static_cast<uint32_t>(global.bits() >> kIdBits) & kIdMask; }
  uint32_t process_of(SqlCell global);

  int64_t ns_of(SqlCell time) const { return end_after(time.whole(), shift_ns_); }

  template <class Record>
  Record timed(SqlCell begin, SqlCell end, SqlCell global, std::string_view name = {}) {
    Record record;
    record.process = process_of(global);
    trace.set_times(record, name, ns_of(begin), end ? ns_of(end) : 0);
    if constexpr (requires { record.backend; }) record.backend = Backend::kCuda;
    return record;
  }

  const Database& database;
  TraceBuilder& trace;
  // Of the processes that have events.
  std::set<uint32_t> pids;
  // Process and device, where that has work.
  std::set<std::pair<uint32_t, uint32_t>> used_devices;

 private:
  static constexpr uint32_t kIdBits = 24;
  static constexpr uint32_t kIdMask = (1U << kIdBits) - 1;

  Statement strings_;
  boost::unordered_flat_map<int64_t, StringId> names_;
  int64_t shift_ns_ = 0;
  std::pair<uint32_t, uint32_t> last_process_{0, 1};
};

// The parts of the import, in their order.
void import_nsight_ranges(NsightFile& file);
void import_nsight_dependencies(NsightFile& file);
void import_nsight_collectives(NsightFile& file);
void import_nsight_descriptions(NsightFile& file);

}  // namespace gputap::formats

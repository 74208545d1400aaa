// The part of a trace that --from, --to and --range choose.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "analysis/time_axis.h"
#include "schema/records.h"
#include "store/table_codec.h"

namespace gputap::analysis {

struct Selection {
  bool is_whole() const { return from_ns == 0 && to_ns == UINT64_MAX && !range; }

  // From the start of the earliest trace.
  uint64_t from_ns = 0;
  uint64_t to_ns = UINT64_MAX;
  std::optional<std::string> range;
  // The ranges that mark steps, where the user names them. It cuts nothing.
  std::string step_range;
};

// Events are kept whole or not at all. The window keeps what overlaps it. A range keeps what its process
// began while it was open, and the device work of those calls, whenever that ran. An inspection is
// kept with all its parts.
class FileSlice {
 public:
  FileSlice(store::TraceFile& file, const Selection& selection, uint64_t origin_ns, uint64_t shift_ns);

  bool has_found_range() const { return !ranges_.empty(); }
  // Whether it is a block of events that may hold any to keep.
  bool needs(const store::BlockHeader& header) const;

  template <class Record>
  bool keeps(const Record& record) const {
    if (is_whole_ || std::is_same_v<Record, LaunchEnd>) return true;
    if constexpr (InspectionPart<Record>) return inspections_.contains(inspection_key(record));
    const uint64_t begin = begin_of(record);
    if (begin == 0 || begin >= to_ || (begin < from_ && end_of(record) <= from_)) return false;
    return !has_range_ || is_in_range(record);
  }

 private:
  // It is of no process, so any one's range keeps it.
  bool is_in_range(const Telemetry& sample) const;

  template <class Record>
  bool is_in_range(const Record& record) const {
    const auto found = ranges_.find(record.process);
    if (found == ranges_.end()) return false;
    const InRange& range = found->second;
    if constexpr (TypeList<Counter, CounterInstance, Inspection>::kContains<Record>)
      return range.dispatches.has(record.backend, record.dispatch);
    if constexpr (DeviceWork<Record> || std::is_same_v<Record, Barrier>) return range.has_caused(record);
    return range.is_open_at(begin_of(record));
  }

  // Ids mostly come in a row, so they take about a bit each.
  class IdSet {
   public:
    void add(Backend backend, uint64_t id) { words_[key(backend, id)] |= uint64_t{1} << (id % 64); }
    bool has(Backend backend, uint64_t id) const {
      const auto word = words_.find(key(backend, id));
      return word != words_.end() && (word->second >> (id % 64) & 1) != 0;
    }
    bool empty() const { return words_.empty(); }

   private:
    static uint64_t key(Backend backend, uint64_t id) {
      return id / 64 ^ static_cast<uint64_t>(backend) << 58;
    }

    std::unordered_map<uint64_t, uint64_t> words_;
  };

  // Of one process.
  struct InRange {
    bool is_open_at(uint64_t time) const;

    // Without calls to go by, its own time decides.
    template <class Work>
    bool has_caused(const Work& work) const {
      return calls.empty() || work.correlation == 0 ? is_open_at(work.begin.value)
                                                    : calls.has(work.backend, work.correlation);
    }

    // In order, and apart.
    std::vector<std::pair<uint64_t, uint64_t>> spans;
    IdSet calls;
    IdSet dispatches;
  };

  void find_ranges(store::TraceFile& file, std::string_view name);
  void find_their_work(store::TraceFile& file);
  void find_inspections(store::TraceFile& file);

  bool is_whole_;
  bool has_range_;
  // On the file's own clock.
  uint64_t from_ = 0;
  uint64_t to_ = UINT64_MAX;
  uint64_t first_range_ = 0;
  std::map<uint32_t, InRange> ranges_;
  // Those that are kept, and when their parts are.
  std::set<InspectionKey> inspections_;
  store::TimeSpan inspected_;
};

// One for each file. Throws where the selection cannot hold anything.
std::vector<FileSlice> cut_slices(std::span<store::TraceFile> files, const TimeAxis& axis,
                                  const Selection& selection);

}  // namespace gputap::analysis

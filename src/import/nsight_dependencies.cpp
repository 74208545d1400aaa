// Event records, stream waits and synchronisations. An event's id stands for its latest record, so they are
// read in the order of their calls.

#include "import/nsight_file.h"

namespace gputap::formats {
namespace {

constexpr const char* kNsightEvents = "CUPTI_ACTIVITY_KIND_CUDA_EVENT";
constexpr const char* kNsightWaits = "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION";

// Those of ENUM_CUPTI_SYNC_TYPE, after two of this file's own.
enum NsightStep : int8_t {
  kItsCall = -2,
  kRecord = -1,
  kOnEvent = 1,
  kStreamOnEvent = 2,
  kOnStream = 3,
  kOnContext = 4
};

class NsightDependencies {
 public:
  explicit NsightDependencies(NsightFile& file) : file_(file) {}

  void add(const std::array<SqlCell, 7>& cells) {
    const auto& [global, correlation, kind, start, device, stream, event] = cells;
    const std::pair key(file_.process_of(global), correlation.bits());
    if (key.first != call_.first) latest_.clear();
    if (kind.whole() == kItsCall) {
      call_ = key;
      call_time_ = file_.trace.time(file_.ns_of(start));
      return;
    }
    // A query leaves such a row too, and is not among the calls.
    if (key != call_) return;
    const auto awaited = [&, id = event.bits()] { return latest_.contains(id) ? latest_.at(id) : 0; };
    const auto [process, number] = key;
    const int64_t step = kind.whole();
    if (step == kRecord) {
      latest_[event.bits()] = number;
      file_.trace.add(
          EventRecord{call_time_, number, process, device.bits32(), stream.bits32(), Backend::kCuda});
    } else if (step == kStreamOnEvent) {
      file_.trace.add(StreamWait{call_time_, number, awaited(), process, device.bits32(), stream.count32(),
                                 Backend::kCuda});
    } else if (step == kOnEvent) {
      file_.trace.add(
          Synchronization{call_time_, number, awaited(), process, {}, {}, Backend::kCuda, WaitScope::kEvent});
    } else if (step == kOnStream || step == kOnContext) {
      file_.trace.add(Synchronization{call_time_, number, 0, process, device.count32(),
                                      step == kOnStream ? stream.count32() : Maybe32(), Backend::kCuda,
                                      step == kOnStream ? WaitScope::kQueue : WaitScope::kDevice});
    }
  }

 private:
  NsightFile& file_;
  std::pair<uint32_t, uint64_t> call_;
  Time call_time_;
  // Of the process at hand, by event.
  boost::unordered_flat_map<uint64_t, uint64_t> latest_;
};

}  // namespace

void import_nsight_dependencies(NsightFile& file) {
  const Database& database = file.database;
  if (!database.has_table(kNsightWaits) || !database.has_table("CUPTI_ACTIVITY_KIND_RUNTIME")) return;
  const auto rows_of = [&](const char* table, std::string_view kind) {
    std::string columns;
    for (const char* column : {"deviceId", "streamId", "eventId"})
      columns += ", " + column_or_null(database, table, column);
    return fmt::format(" union all select {} >> 24 << 24, correlationId, {}, null{} from {}",
                       column_or_null(database, table, "globalPid"), kind, columns, table);
  };
  const auto has_rows = [&](const std::string& query) {
    return database.prepare("select 1 from " + query).step();
  };
  const bool has_records = database.has_table(kNsightEvents) && has_rows(kNsightEvents);
  // With half of the facts, waits would seem to be for nothing. With none, the model infers them.
  if (!has_records && has_rows(fmt::format("{} where syncType in ({}, {})", kNsightWaits, int{kOnEvent},
                                           int{kStreamOnEvent}))) {
    file.trace.note(
        "it has no records of CUDA's events, so what streams waited for is inferred; `nsys profile "
        "--cuda-event-trace=true` has them");
    return;
  }
  const std::string query = fmt::format(
      "select globalTid >> 24 << 24, correlationId, {:d}, start, null, null, null from "
      "CUPTI_ACTIVITY_KIND_RUNTIME where nameId in "
      "(select id from StringIds where value glob 'cu*EventRecord*' or value glob 'cu*WaitEvent*' or value "
      "glob 'cu*Synchronize*'){}{} "
      "order by 1, 2, 3",
      int{kItsCall}, has_records ? rows_of(kNsightEvents, std::to_string(kRecord)) : "",
      rows_of(kNsightWaits, "syncType"));
  NsightDependencies dependencies(file);
  for_each_selected<7>(database.prepare(query), kNsightWaits, file.trace,
                       [&](const auto& cells) { dependencies.add(cells); });
}

}  // namespace gputap::formats

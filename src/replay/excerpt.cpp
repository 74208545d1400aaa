#include "replay/excerpt.h"

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <iterator>

#include "base/system.h"
#include "schema/collectives.h"
#include "trace/scan.h"

namespace gputap::replay {
namespace {

// Of the work that is still queued as a window opens, and of that of later calls which is looked through for
// the window's own. CUDA's queue holds a quarter of it.
constexpr size_t kLongestBacklog = 4096;
// Between two batches of pages the driver takes the next faults.
constexpr uint64_t kLongestFaultHandling = 500 * kMicrosecond;

class ExcerptReader {
 public:
  ExcerptReader(const model::Model& model, const Window& window, Excerpt& excerpt)
      : model_(model), time_{window.from, window.bounds.back()}, excerpt_(excerpt) {}

  void add(const Call& call, model::ActivityReader& reader) {
    if (!holds(begin_of(call))) return;
    const CallRole role = model_.names().role_of(call);
    Caller& thread = threads_[call.thread];
    if (thread.last != kNone && end_of(call) <= excerpt_.calls[thread.last].time.end &&
        begin_of(call) < excerpt_.calls[thread.last].time.end) {
      excerpt_.calls[thread.last].loads_code |= role == CallRole::kLoadsCode;
      calls_.try_emplace({call.backend, call.correlation}, thread.last);
      return;
    }
    if (role == CallRole::kOther || (role == CallRole::kPolls && !thread.has_launched)) return;
    const model::Activity seen = reader.describe(call);
    const OwnCall own{seen.time, seen.context, {call.backend, call.correlation}, call.thread, seen.name,
                      seen.step, role};
    if (role == CallRole::kPolls) return add_query(thread, own);
    close_polling(thread);
    thread.has_launched = thread.has_launched || own.gives_work();
    thread.last = push(own);
  }

  void add(const Range& range, model::ActivityReader& /*reader*/) {
    const trace::RangeNames& names = model_.contexts().range_names;
    if (range.kind == RangeKind::kMark || !range.end || !holds(begin_of(range))) return;
    const auto [known, is_new] = is_collective_.try_emplace(names.of(range.name));
    if (is_new) known->second = is_collective_range(names[known->first]);
    if (known->second) excerpt_.collective_ranges.push_back(range);
  }

  void add(const HostSample& row, model::ActivityReader& /*reader*/) {
    if (holds(row.time.value)) excerpt_.samples.push_back(row);
  }
  void add(const Synchronization& row, model::ActivityReader& /*reader*/) {
    synchronizations_.push_back(row);
  }
  void add(const EventRecord& row, model::ActivityReader& /*reader*/) {
    excerpt_.orders.push_back({row.time.value, row});
  }
  void add(const StreamWait& row, model::ActivityReader& /*reader*/) {
    excerpt_.orders.push_back({row.time.value, row});
  }

  // After the calls.
  template <DeviceWork Record>
  void add(const Record& record, model::ActivityReader& reader) {
    if (has_all_work() || begin_of(record) == 0 || end_of(record) < time_.begin) return;
    LaunchedWork piece{.key{record.backend, record.correlation}};
    const model::Activity& activity = piece.work.activity;
    reader.describe(record, piece.work.activity);
    piece.work.is_in_graph = record.graph_node != 0;
    if constexpr (std::is_same_v<Record, Dispatch>) {
      if (record.workgroup_x) {
        piece.work.workgroups = waves_of(record) / waves_per_workgroup(record);
        piece.work.workgroup_size =
            *record.workgroup_x * record.workgroup_y.value_or(1) * record.workgroup_z.value_or(1);
      }
    }
    if (activity.kind == model::ActivityKind::kPageFault) faults_[activity.device].push_back(activity.time);
    piece.call = activity.call ? call_of(piece.key) : kNone;
    const uint64_t launched = piece.call != kNone ? excerpt_.calls[piece.call].time.begin
                              : activity.call     ? activity.call->end_ns
                                                  : activity.time.begin;
    later_ = launched >= time_.end ? later_ + 1 : 0;
    // The driver moves pages of its own accord, in no queue.
    if (later_ != 0 || activity.is_migration) return;
    if (launched >= time_.begin) {
      piece.launched = launched;
      excerpt_.works.push_back(piece);
    } else {
      backlog_.push_back(piece);
      if (backlog_.size() > kLongestBacklog) backlog_.pop_front();
    }
  }

  bool has_all_work() const { return later_ > kLongestBacklog; }

  void finish_calls() {
    for (auto& [id, thread] : threads_) close_polling(thread);
  }

  void finish() {
    std::vector<LaunchedWork>& works = excerpt_.works;
    works.insert(works.begin(), backlog_.begin(), backlog_.end());
    for (LaunchedWork& piece : works) add_stalls(piece.work);
    for (QueueOrder& order : excerpt_.orders) {
      const Index call = std::visit(
          [&](const auto& row) {
            return call_of({row.backend, row.correlation});
          },
          order.row);
      if (call != kNone) order.time = excerpt_.calls[call].time.begin;
    }
    std::ranges::stable_sort(excerpt_.orders, {}, &QueueOrder::time);
    std::ranges::stable_sort(excerpt_.collective_ranges, {},
                             [](const Range& range) { return end_of(range); });
    const auto order = [](const LaunchedWork& piece) { return std::pair(piece.launched, piece.call); };
    if (!std::ranges::is_sorted(works, {}, order)) std::ranges::stable_sort(works, {}, order);
    for (const Synchronization& row : synchronizations_) {
      if (const Index call = call_of({row.backend, row.correlation}); call != kNone)
        excerpt_.synchronizations.emplace(call, row);
    }
    // NCCL's ranges hold only the launches of its kernels.
    if (std::ranges::any_of(works, [](const LaunchedWork& piece) {
          return piece.work.activity.kind == model::ActivityKind::kCommunication;
        }))
      excerpt_.collective_ranges.clear();
  }

 private:
  struct Caller {
    Index last = kNone;
    bool has_launched = false;
    model::PollingLoop polling;
    // Its first query keeps its place among the calls.
    Index loop = kNone;
  };

  bool holds(uint64_t time) const { return time != 0 && time_.begin <= time && time < time_.end; }

  Index push(const OwnCall& call) {
    const auto index = static_cast<Index>(excerpt_.calls.size());
    excerpt_.calls.push_back(call);
    calls_.try_emplace(call.key, index);
    return index;
  }

  Index call_of(const CallKey& key) const {
    const auto found = calls_.find(key);
    return found != calls_.end() && key.second != 0 ? found->second : kNone;
  }

  void add_query(Caller& thread, const OwnCall& query) {
    if (thread.polling.is_open() && !thread.polling.goes_on_at(query.time.begin)) close_polling(thread);
    if (!thread.polling.is_open()) thread.loop = push(query);
    thread.polling.add(query.time);
  }

  void close_polling(Caller& thread) {
    if (!thread.polling.is_open()) return;
    const std::optional<trace::Interval> time = thread.polling.close();
    if (!time) return;
    OwnCall& loop = excerpt_.calls[thread.loop];
    loop.time = *time;
    loop.role = CallRole::kWaits;
    loop.evidence = model::Evidence::kInferred;
  }

  void add_stalls(Work& work) const {
    const auto faults = faults_.find(work.activity.device);
    if (faults == faults_.end() || work.activity.kind == model::ActivityKind::kCopy) return;
    const trace::Interval time = work.activity.time;
    uint64_t counted_to = time.begin;
    for (auto fault = std::ranges::lower_bound(faults->second, time.begin, {}, &trace::Interval::begin);
         fault != faults->second.end() && fault->begin < time.end; ++fault) {
      const uint64_t from = fault->begin > counted_to + kLongestFaultHandling ? fault->begin : counted_to;
      counted_to = std::clamp(fault->end, from, time.end);
      work.stalled_ns += static_cast<double>(counted_to - from);
    }
  }

  const model::Model& model_;
  trace::Interval time_;
  Excerpt& excerpt_;
  std::map<uint32_t, Caller> threads_;
  boost::unordered_flat_map<CallKey, Index> calls_;
  boost::unordered_flat_map<trace::RangeNameId, bool> is_collective_;
  std::vector<Synchronization> synchronizations_;
  std::deque<LaunchedWork> backlog_;
  std::map<trace::DeviceKey, std::vector<trace::Interval>> faults_;
  // Pieces in a row that were launched after the window.
  size_t later_ = 0;
};

// `readers` are by process, and all of one file.
void read_file(const model::Model& model, uint32_t file, trace::Interval time,
               std::map<uint32_t, ExcerptReader>& readers) {
  model::ActivityReader activities(model);
  const auto add = [&](const auto& row) {
    if (const auto reader = readers.find(row.process); reader != readers.end())
      reader->second.add(row, activities);
  };
  trace::scan<Call, Range, HostSample, EventRecord, StreamWait, Synchronization>(model.trace(),
                                                                                 {time, {file}}, add);
  for (auto& [process, reader] : readers) reader.finish_calls();

  trace::Cursor cursor(model.trace(),
                       std::array{trace::kTableId<Dispatch>, trace::kTableId<Copy>, trace::kTableId<Fill>},
                       {{time.begin, UINT64_MAX}, {file}});
  const auto is_done = [](const auto& reader) { return reader.second.has_all_work(); };
  for (size_t count = 1; count % 256 != 0 || !std::ranges::all_of(readers, is_done); ++count) {
    const std::byte* row = cursor.next();
    if (row == nullptr) break;
    trace::visit_row<Dispatch, Copy, Fill>(cursor.table(), row, add);
  }
  for (auto& [process, reader] : readers) reader.finish();
}

}  // namespace

std::vector<Excerpt> read_excerpts(const model::Model& model, std::span<const Window> passage) {
  std::vector<Excerpt> excerpts(passage.size());
  std::map<uint32_t, std::vector<size_t>> by_file;
  for (size_t index = 0; index < passage.size(); ++index)
    by_file[model.trace().processes()[passage[index].process].file].push_back(index);
  for (const auto& [file, indices] : by_file) {
    std::map<uint32_t, ExcerptReader> readers;
    trace::Interval time = trace::kNoTime;
    for (const size_t index : indices) {
      const Window& window = passage[index];
      readers.try_emplace(window.process, model, window, excerpts[index]);
      time.widen({window.from, window.bounds.back()});
    }
    read_file(model, file, time, readers);
  }
  return excerpts;
}

}  // namespace gputap::replay

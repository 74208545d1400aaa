#include "analysis/timeline.h"

#include <algorithm>
#include <queue>

#include "analysis/open_launches.h"

namespace gputap::analysis {
namespace {

// Rows are not stored in order of time, so blocks overlap. These bound the rows held of all such blocks.
constexpr size_t kRowBudget = size_t{1} << 17;
constexpr size_t kLeastRows = 64;

constexpr size_t kMaxLaunchers = size_t{1} << 16;

struct Order {
  auto operator<=>(const Order&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm

  uint64_t begin = 0;
  uint64_t inverted_end = 0;
  // Of a dispatch and its counters, so that they stay together.
  uint32_t process = 0;
  uint64_t dispatch = 0;
  // Where all else is equal, the likelier parent goes first.
  size_t rank = 0;
};

template <class Record>
Order order_of(const Record& record) {
  using Ranks =
      TypeList<Range, PythonCall, Operator, Call, EventRecord, StreamWait, Synchronization, Collective,
               Allocation, CodeObject, Barrier, Copy, Fill, CounterSample, Wave, WaveEvent, Instruction,
               Stall, CounterInstance, Counter, Dispatch, Launch, LaunchEnd, Telemetry, HostSample>;
  Order order{begin_of(record), ~end_of(record), 0, 0, Ranks::index_of<Record>()};
  if constexpr (requires { record.process; }) order.process = record.process;
  if constexpr (std::is_same_v<Record, Dispatch>) order.dispatch = record.id;
  if constexpr (TypeList<Counter, CounterInstance>::kContains<Record>) order.dispatch = record.dispatch;
  return order;
}

Order order_of(const Event& event) {
  return std::visit([](const auto& record) { return order_of(record); }, event);
}

// Merges blocks. Each is read when its turn comes. Where too many are under way, only the next part of a
// block is held, and it is read again for the rest.
class BlockMerge {
 public:
  BlockMerge(std::span<store::TraceFile> files, std::span<const FileSlice> slices, MergedRun& run,
             const Progress& progress)
      : files_(files), slices_(slices), run_(run), progress_(progress), launches_(files.size()) {
    for (size_t file = 0; file < files.size(); ++file) {
      for (const store::Block& block : files[file].blocks()) {
        if (!slices[file].needs(block.header)) continue;
        const uint64_t begin = block.header.begin_ns;
        turns_.push({{begin != 0 ? begin + run.axis().shifts[file] : 0}, cursors_.size()});
        cursors_.push_back({file, &block});
      }
    }
  }

  template <class Visitor>
  void play(Visitor&& visit) {
    while (!turns_.empty()) {
      const size_t number = turns_.top().second;
      turns_.pop();
      Cursor& cursor = cursors_[number];
      if (cursor.rows.empty()) load(cursor);
      for (; cursor.next < cursor.rows.size(); ++cursor.next) {
        const Turn turn{order_of(cursor.rows[cursor.next]), number};
        if (!turns_.empty() && turns_.top() < turn) {
          turns_.push(turn);
          break;
        }
        visit(cursor.rows[cursor.next]);
      }
      if (cursor.next == cursor.rows.size()) release(cursor, number);
    }
    for (Event launch : unfinished()) visit(launch);
  }

 private:
  using Turn = std::pair<Order, size_t>;

  struct Cursor {
    size_t file = 0;
    const store::Block* block = nullptr;
    std::vector<Event> rows;
    size_t next = 0;
    // Rows of the block that have been taken, and where the rest begins.
    size_t taken = 0;
    std::optional<Order> rest;
    bool is_reloaded = false;
  };

  void read_in_order(const Cursor& cursor) {
    block_.clear();
    orders_.clear();
    reader_.read(files_[cursor.file], *cursor.block, [&]<class Record>(Record record) {
      if constexpr (Events::kContains<Record>) {
        if (!slices_[cursor.file].keeps(record)) return;
        if constexpr (TypeList<Launch, LaunchEnd>::kContains<Record>) {
          if (cursor.taken == 0) launches_[cursor.file].add(record);
        } else {
          run_.adopt(cursor.file, record);
          orders_.emplace_back(order_of(record), block_.size());
          block_.emplace_back(record);
        }
      }
    });
    // A merge sort, because a block is a few sorted runs.
    std::stable_sort(orders_.begin(), orders_.end());
  }

  void load(Cursor& cursor) {
    read_in_order(cursor);
    size_t room = held_rows_ < kRowBudget ? SIZE_MAX : kLeastRows;
    if (cursor.taken != 0) {
      if (!std::exchange(cursor.is_reloaded, true)) ++reloaded_;
      room = std::max(kLeastRows, kRowBudget / reloaded_);
    }
    const auto rest = std::span(orders_).subspan(std::min(cursor.taken, orders_.size()));
    cursor.rows.reserve(std::min(room, rest.size()));
    for (const Turn& row : rest.first(std::min(room, rest.size()))) cursor.rows.push_back(block_[row.second]);
    cursor.rest = room < rest.size() ? std::optional(rest[room].first) : std::nullopt;
    cursor.taken += cursor.rows.size();
    held_rows_ += cursor.rows.size();
    if (progress_) progress_(static_cast<double>(finished_) / static_cast<double>(cursors_.size()));
  }

  void release(Cursor& cursor, size_t number) {
    held_rows_ -= cursor.rows.size();
    cursor.rows = std::vector<Event>();
    cursor.next = 0;
    if (cursor.rest) return turns_.push({*cursor.rest, number});
    if (cursor.is_reloaded) --reloaded_;
    ++finished_;
  }

  std::vector<Launch> unfinished() {
    std::vector<Launch> all;
    for (size_t file = 0; file < files_.size(); ++file) {
      for (const Launch& launch : launches_[file].unfinished(files_[file], slices_[file], reader_))
        run_.adopt(file, all.emplace_back(launch));
    }
    std::ranges::stable_sort(all, {}, begin_of<Launch>);
    return all;
  }

  std::span<store::TraceFile> files_;
  std::span<const FileSlice> slices_;
  MergedRun& run_;
  const Progress& progress_;
  std::vector<OpenLaunches> launches_;

  std::vector<Cursor> cursors_;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns_;
  size_t held_rows_ = 0;
  size_t reloaded_ = 0;
  size_t finished_ = 0;

  store::BlockReader reader_;
  std::vector<Event> block_;
  std::vector<Turn> orders_;
};

}  // namespace

Timeline::Timeline(std::span<store::TraceFile> files, const Selection& selection, Progress progress)
    : files_(files),
      run_(files),
      slices_(cut_slices(files, run_.axis(), selection)),
      is_whole_(selection.is_whole()),
      progress_(std::move(progress)) {
  if (!is_whole_) run_.cut(slices_);
}

void Timeline::play(const std::function<void(const Event&)>& visit) {
  size_t rows = 1;
  for (const store::TraceFile& file : files_) {
    for (const store::Block& block : file.blocks()) rows += block.header.rows;
  }
  launchers_.assign(std::min(64 * rows, kMaxLaunchers), {});
  BlockMerge(files_, slices_, run_, progress_).play([&](Event& event) {
    join(event);
    if (!keeps_ || keeps_(event)) visit(event);
    if (std::holds_alternative<Dispatch>(event)) counters_.clear();
    run_.trim_texts();
  });
}

void Timeline::join(Event& event) {
  const auto launcher_of = [&](const auto& record) -> Launcher& {
    return launchers_[(record.correlation + uint64_t{record.process} * 40503) % launchers_.size()];
  };
  const auto keep_counters_of = [&](uint32_t process, uint64_t dispatch) {
    if (!counters_.empty() && (counters_[0].process != process || counters_[0].dispatch != dispatch))
      counters_.clear();
  };
  if (!std::holds_alternative<Counter>(event) && !std::holds_alternative<Dispatch>(event)) counters_.clear();
  if (const auto* call = std::get_if<Call>(&event); call != nullptr && call->correlation != 0) {
    launcher_of(*call) = {call->correlation, call->process, call->thread};
  } else if (const auto* counter = std::get_if<Counter>(&event)) {
    keep_counters_of(counter->process, counter->dispatch);
    counters_.push_back(*counter);
  } else if (auto* dispatch = std::get_if<Dispatch>(&event)) {
    keep_counters_of(dispatch->process, dispatch->id);
    const Launcher& launcher = launcher_of(*dispatch);
    if (dispatch->thread == 0 && launcher.correlation == dispatch->correlation &&
        launcher.process == dispatch->process)
      dispatch->thread = launcher.thread;
  }
}

}  // namespace gputap::analysis

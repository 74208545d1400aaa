#include "store/trace_writer.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <map>
#include <numeric>

#include "base/system.h"

namespace gputap::store {
namespace {

// Bounds memory when a program makes up a new name for every range.
constexpr size_t kMaxKnownTextBytes = size_t{16} << 20;
constexpr size_t kKnownTextOverhead = 80;
constexpr size_t kStringBlockBytes = size_t{1} << 20;
// What may pile up while the disk is full.
constexpr size_t kMaxUnwrittenTextBytes = size_t{32} << 20;
constexpr size_t kMaxDefinedTextBytes = kMaxUnwrittenTextBytes + (size_t{1} << 20);
constexpr size_t kMaxUnwrittenNotices = 32;
// For the processes, notices and unfinished launches of a usual run, and for its losses and its end alone.
constexpr uint64_t kEndingBytes = uint64_t{16} << 10;
constexpr uint64_t kLastBlockBytes = 384;

bool is_of_kind(size_t table, BlockKind kind) {
  return (table >= Metadata::kSize) == (kind == BlockKind::kEvents);
}

// Such a row lies outside the times that its block holds: a kernel without any, or a range that was never
// closed.
template <class Record>
bool has_row_without_end(std::span<const Record> rows) {
  return std::any_of(rows.begin(), rows.end(), [](const Record& row) { return !row.end; });
}

auto launch_key(const auto& row) {
  return std::tuple(row.process, row.backend, row.correlation, row.graph_node, row.dispatch);
}

}  // namespace

TraceWriter TraceWriter::continued_in(UniqueFd file) const {
  TraceWriter copy(BlockFile(std::move(file), file_));
  copy.inherit_losses(*this);
  return copy;
}

void TraceWriter::keep_room_for_ending() { file_.keep_room(kEndingBytes); }

StringId TraceWriter::intern(std::string_view text) {
  if (const auto known = known_texts_.find(text); known != known_texts_.end()) return known->second;
  if (new_texts_.bytes().size() > kMaxUnwrittenTextBytes) return {};
  known_text_bytes_ += text.size() + kKnownTextOverhead;
  if (known_text_bytes_ > kMaxKnownTextBytes) {
    known_texts_.clear();
    known_text_bytes_ = 0;
  }
  return known_texts_.emplace(text, define(text)).first->second;
}

StringId TraceWriter::define(std::string_view text) {
  if (new_texts_.bytes().size() > kMaxDefinedTextBytes) return {};
  if (text_count_ == std::numeric_limits<uint32_t>::max()) return {};
  const StringId id{++text_count_};
  if (new_text_count_++ == 0) new_texts_.put(id.id);
  new_texts_.put_text<uint32_t>(text);
  if (!is_failing_ && new_texts_.bytes().size() > kStringBlockBytes) is_failing_ = !write_strings();
  return id;
}

void TraceWriter::add_row(size_t table, std::span<const std::byte> row) {
  std::ranges::copy(row, tables_[table].add_row(row.size()));
  if (++(is_of_kind(table, BlockKind::kEvents) ? event_rows_ : description_rows_) >= kBlockRows) flush();
}

void TraceWriter::count_unwritten(size_t table, uint64_t rows) {
  losses_.by_table[table] += rows;
  losses_.unreported += rows;
}

uint64_t TraceWriter::lost_events() const {
  return std::accumulate(losses_.by_table.begin(), losses_.by_table.end(), uint64_t{0});
}

bool TraceWriter::append(const BlockHeader& header, std::span<const std::byte> payload) {
  const std::error_code error = file_.append(header, payload);
  if (!error_) error_ = error;
  return !error;
}

bool TraceWriter::write_strings() {
  if (new_text_count_ == 0) return true;
  if (!append({.kind = BlockKind::kStrings, .rows = new_text_count_}, new_texts_.bytes())) return false;
  new_texts_.clear();
  new_text_count_ = 0;
  return true;
}

template <class Record>
std::span<const Record> TraceWriter::rows_of() const {
  const Rows& rows = tables_[table_number<Record>()];
  return {reinterpret_cast<const Record*>(rows.bytes.data()), rows.used / sizeof(Record)};
}

template <class Record>
void TraceWriter::replace_rows(const std::vector<Record>& rows) {
  Rows& table = tables_[table_number<Record>()];
  table.used = 0;
  for (const Record& row : rows) store_fields(row, table.add_row(sizeof row));
}

void TraceWriter::clear_tables(BlockKind kind) {
  (kind == BlockKind::kEvents ? event_rows_ : description_rows_) = 0;
  for (size_t table = 0; table < tables_.size(); ++table) {
    if (is_of_kind(table, kind)) tables_[table].used = 0;
  }
}

bool TraceWriter::write_tables(BlockKind kind) {
  BlockHeader header{.kind = kind};
  TimeSpan all;
  TimeSpan device_work;
  payload_.clear();
  for (size_t table = 0; table < tables_.size(); ++table) {
    const Rows& rows = tables_[table];
    if (!is_of_kind(table, kind) || rows.used == 0) continue;
    header.rows += static_cast<uint32_t>(rows.used / stored_tables()[table].row_size);
    const TimeSpan span = codec_.encode(stored_tables()[table], {rows.bytes.data(), rows.used}, payload_);
    all.widen(span);
    if (table == table_number<Dispatch>() || table == table_number<Copy>() || table == table_number<Fill>())
      device_work.widen(span);
  }
  const bool is_unbounded = kind == BlockKind::kEvents && (has_row_without_end(rows_of<Dispatch>()) ||
                                                           has_row_without_end(rows_of<Counter>()) ||
                                                           has_row_without_end(rows_of<Range>()));
  header.begin_ns = is_unbounded ? 0 : all.begin;
  header.end_ns = all.end;
  header.device_begin_ns = device_work.begin;
  if (header.rows != 0 && !append(header, payload_.bytes())) return false;
  clear_tables(kind);
  return true;
}

void TraceWriter::report_losses() {
  if (losses_.unreported == 0) return;
  store_fields(
      Loss{
          .time{clock_ns()}, .cause = LossCause::kWriteFailed, .count = std::exchange(losses_.unreported, 0)},
      tables_[table_number<Loss>()].add_row(sizeof(Loss)));
  ++description_rows_;
}

bool TraceWriter::write_descriptions() {
  // Until writing works again, the count only grows.
  if (!is_failing_) report_losses();
  return write_tables(BlockKind::kMetadata);
}

// Launches and their ends wait for room, or the file would call finished work stuck and miss what is.
void TraceWriter::drop_events() {
  std::vector launches(rows_of<Launch>().begin(), rows_of<Launch>().end());
  std::vector ends(rows_of<LaunchEnd>().begin(), rows_of<LaunchEnd>().end());
  std::map<decltype(launch_key(Launch())), int> balances;
  for (const Launch& launch : launches) ++balances[launch_key(launch)];
  for (const LaunchEnd& end : ends) --balances[launch_key(end)];
  std::erase_if(launches, [&](const Launch& launch) { return balances[launch_key(launch)] <= 0; });
  std::erase_if(ends, [&](const LaunchEnd& end) { return balances[launch_key(end)] >= 0; });
  launches.resize(std::min(launches.size(), kBlockRows / 4));
  ends.resize(std::min(ends.size(), kBlockRows / 2));
  for (size_t table = Metadata::kSize; table < kTableCount; ++table) {
    if (table != table_number<Launch>() && table != table_number<LaunchEnd>())
      count_unwritten(table, tables_[table].used / stored_tables()[table].row_size);
  }
  clear_tables(BlockKind::kEvents);
  replace_rows(launches);
  replace_rows(ends);
  event_rows_ = launches.size() + ends.size();
}

// Leaves the run, its first notices, and one Loss for each cause.
void TraceWriter::drop_descriptions(size_t kept_notices) {
  std::map<LossCause, uint64_t> by_cause;
  for (const Loss& loss : rows_of<Loss>()) by_cause[loss.cause] += loss.count;
  std::vector<Loss> losses;
  losses.reserve(by_cause.size());
  for (const auto& [cause, count] : by_cause) losses.push_back({{clock_ns()}, 0, cause, count});
  replace_rows(losses);
  description_rows_ = losses.size();
  for (size_t table = 0; table < Metadata::kSize; ++table) {
    if (table == table_number<Loss>()) continue;
    const size_t row_size = stored_tables()[table].row_size;
    const size_t rows = tables_[table].used / row_size;
    const bool is_kept = table == table_number<Run>() || table == table_number<Notice>();
    const size_t kept = is_kept ? std::min(rows, kept_notices) : 0;
    count_unwritten(table, rows - kept);
    tables_[table].used = kept * row_size;
    description_rows_ += kept;
  }
}

// Most of those that wait were for events that have been lost. The rest get new numbers.
void TraceWriter::drop_unused_strings() {
  if (new_text_count_ == 0) return;
  const ByteWriter waiting = std::exchange(new_texts_, {});
  ByteReader in(waiting.bytes());
  const auto first = in.get<uint32_t>();
  std::vector<std::string_view> texts;
  while (!in.empty()) texts.push_back(in.get_text<uint32_t>());
  text_count_ = first - 1;
  new_text_count_ = 0;
  known_texts_.clear();
  for (size_t table = 0; table < kTableCount; ++table) {
    for (const Column& column : stored_tables()[table].columns) {
      if (column.type != ColumnType::kText) continue;
      for (size_t at = column.offset; at < tables_[table].used; at += stored_tables()[table].row_size) {
        StringId text;
        std::memcpy(&text, &tables_[table].bytes[at], sizeof text);
        if (text.id >= first) text = intern(texts.at(text.id - first));
        std::memcpy(&tables_[table].bytes[at], &text, sizeof text);
      }
    }
  }
}

bool TraceWriter::write_what_explains() {
  drop_unused_strings();
  return write_strings() && write_tables(BlockKind::kMetadata);
}

void TraceWriter::flush() {
  // In this order, no prefix of the file uses a string or an agent that it does not define.
  is_failing_ = !write_strings() || !write_descriptions() || !write_tables(BlockKind::kEvents);
  if (!is_failing_) return;
  drop_events();
  if (description_rows_ >= kBlockRows) drop_descriptions(kMaxUnwrittenNotices);
}

bool TraceWriter::finish(const RunEnd& end) {
  flush();
  if (is_failing_) {
    file_.keep_room(kLastBlockBytes);
    if (!write_what_explains() || !write_tables(BlockKind::kEvents)) {
      clear_tables(BlockKind::kEvents);
      drop_descriptions(kMaxUnwrittenNotices);
      if (!write_what_explains()) drop_descriptions(0);
    }
  }
  file_.keep_room(0);
  report_losses();
  add(end);
  const bool has_ended = write_tables(BlockKind::kMetadata);
  const std::error_code late_error = file_.settle();
  if (!error_) error_ = late_error;
  return has_ended && !late_error;
}

}  // namespace gputap::store

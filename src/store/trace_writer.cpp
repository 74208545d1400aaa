#include "store/trace_writer.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "base/system.h"

namespace gputap::store {
namespace {

// Bounds memory when a program makes up a new name for every range.
constexpr size_t kMaxKnownTextBytes = size_t{16} << 20;
constexpr size_t kKnownTextOverhead = 80;
constexpr size_t kStringBlockBytes = size_t{1} << 20;
// What may pile up while the disk is full.
constexpr size_t kMaxUnwrittenTextBytes = size_t{32} << 20;

bool is_of_kind(size_t table, BlockKind kind) {
  return (table >= Descriptions::kSize) == (kind == BlockKind::kEvents);
}

// Such a row lies outside the times that its block holds: a kernel without any, or a range that was never
// closed.
template <class Record>
bool has_row_without_end(std::span<const Record> rows) {
  return std::any_of(rows.begin(), rows.end(), [](const Record& row) { return !row.end; });
}

}  // namespace

Text TraceWriter::intern(std::string_view text) {
  if (const auto known = known_texts_.find(text); known != known_texts_.end()) return known->second;
  if (new_texts_.bytes().size() > kMaxUnwrittenTextBytes) return {};
  if (text_count_ == std::numeric_limits<uint32_t>::max()) return {};
  known_text_bytes_ += text.size() + kKnownTextOverhead;
  if (known_text_bytes_ > kMaxKnownTextBytes) {
    known_texts_.clear();
    known_text_bytes_ = 0;
  }
  const Text id{++text_count_};
  known_texts_.emplace(text, id);
  if (new_text_count_++ == 0) new_texts_.put(id.id);
  new_texts_.put_text<uint32_t>(text);
  if (!error_ && new_texts_.bytes().size() > kStringBlockBytes) write_strings();
  return id;
}

void TraceWriter::add_row(size_t table, std::span<const std::byte> row) {
  std::ranges::copy(row, tables_[table].add_row(row.size()));
  if (++(is_of_kind(table, BlockKind::kEvents) ? event_rows_ : description_rows_) >= kBlockRows) flush();
}

void TraceWriter::count_unwritten() {
  ++lost_events_;
  ++unreported_lost_events_;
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

void TraceWriter::clear_tables(BlockKind kind) {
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
  return header.rows == 0 || append(header, payload_.bytes());
}

bool TraceWriter::write_descriptions() {
  Rows& losses = tables_[table_number<Loss>()];
  // A full disk's last few bytes are kept for the final count.
  const bool reports_loss = unreported_lost_events_ != 0 && !is_failing_;
  if (reports_loss) {
    store_fields(Loss{.time{clock_ns()}, .cause = LossCause::kWriteFailed, .count = unreported_lost_events_},
                 losses.add_row(sizeof(Loss)));
  }
  if (!write_tables(BlockKind::kDescriptions)) {
    if (reports_loss) losses.used -= sizeof(Loss);
    return false;
  }
  clear_tables(BlockKind::kDescriptions);
  description_rows_ = 0;
  if (reports_loss) unreported_lost_events_ = 0;
  return true;
}

void TraceWriter::flush() {
  // In this order, no prefix of the file uses a string or an agent that it does not define.
  is_failing_ = !write_strings() || !write_descriptions() || !write_tables(BlockKind::kEvents);
  if (is_failing_) {
    size_t lost = event_rows_ - rows_of<Launch>().size() - rows_of<LaunchEnd>().size();
    if (description_rows_ >= kBlockRows) {
      lost += std::exchange(description_rows_, 0);
      clear_tables(BlockKind::kDescriptions);
    }
    lost_events_ += lost;
    unreported_lost_events_ += lost;
  }
  clear_tables(BlockKind::kEvents);
  event_rows_ = 0;
}

void TraceWriter::finish(const RunEnd& end) {
  flush();
  add(end);
  is_failing_ = false;
  flush();
}

}  // namespace gputap::store

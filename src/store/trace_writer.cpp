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

template <class Tables>
void clear(Tables& tables) {
  std::apply([](auto&... rows) { (rows.clear(), ...); }, tables);
}

// Whether a row lies outside the times that it holds: a kernel without any, or a range that was never closed.
template <class Record>
bool has_unbounded_row(const std::vector<Record>& rows) {
  if constexpr (TypeList<Dispatch, Counter, Range>::kContains<Record>) {
    return std::any_of(rows.begin(), rows.end(), [](const Record& row) { return !row.end; });
  }
  return false;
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

template <class Tables>
bool TraceWriter::write_tables(BlockKind kind, const Tables& tables) {
  BlockHeader header{.kind = kind};
  TimeSpan all;
  TimeSpan device_work;
  bool is_unbounded = false;
  payload_.clear();
  const auto encode = [&]<class Record>(const std::vector<Record>& rows) {
    if (rows.empty()) return;
    header.rows += static_cast<uint32_t>(rows.size());
    const TimeSpan span = codec_.encode(table_of<Record>(), std::as_bytes(std::span(rows)), payload_);
    all.widen(span);
    is_unbounded = is_unbounded || has_unbounded_row(rows);
    if (DeviceWork<Record>) device_work.widen(span);
  };
  std::apply([&](const auto&... rows) { (encode(rows), ...); }, tables);
  header.begin_ns = is_unbounded ? 0 : all.begin;
  header.end_ns = all.end;
  header.device_begin_ns = device_work.begin;
  return header.rows == 0 || append(header, payload_.bytes());
}

bool TraceWriter::write_descriptions() {
  auto& losses = std::get<Rows<Loss>>(descriptions_);
  // A full disk's last few bytes are kept for the final count.
  const bool reports_loss = unreported_lost_events_ != 0 && !is_failing_;
  if (reports_loss) {
    losses.push_back({.time{clock_ns()}, .cause = LossCause::kWriteFailed, .count = unreported_lost_events_});
  }
  if (!write_tables(BlockKind::kDescriptions, descriptions_)) {
    if (reports_loss) losses.pop_back();
    return false;
  }
  clear(descriptions_);
  description_rows_ = 0;
  if (reports_loss) unreported_lost_events_ = 0;
  return true;
}

void TraceWriter::flush() {
  // In this order, no prefix of the file uses a string or an agent that it does not define.
  is_failing_ = !write_strings() || !write_descriptions() || !write_tables(BlockKind::kEvents, events_);
  if (is_failing_) {
    size_t lost =
        event_rows_ - std::get<Rows<Launch>>(events_).size() - std::get<Rows<LaunchEnd>>(events_).size();
    if (description_rows_ >= kBlockRows) {
      lost += std::exchange(description_rows_, 0);
      clear(descriptions_);
    }
    lost_events_ += lost;
    unreported_lost_events_ += lost;
  }
  clear(events_);
  event_rows_ = 0;
}

void TraceWriter::finish(const RunEnd& end) {
  flush();
  add(end);
  is_failing_ = false;
  flush();
}

}  // namespace gputap::store

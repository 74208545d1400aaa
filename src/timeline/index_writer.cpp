#include "timeline/index_writer.h"

#include <algorithm>
#include <protozero/varint.hpp>

#include "base/text/names.h"
#include "base/text/short_names.h"
#include "base/whole_file.h"
#include "store/format.h"
#include "timeline/titles.h"

namespace gputap::timeline {
namespace {

constexpr size_t kBytesAtOnce = size_t{1} << 20;
constexpr uint64_t kUsualPageSlices = 256;

}  // namespace

IndexWriter::IndexWriter(const trace::Trace& trace, int file) : trace_(trace), file_(file) {
  footer_.time = trace::kNoTime;
  footer_.part_ns = since_start(trace, trace.axis().end_ns) / format::kParts + 1;
}

LabelId IndexWriter::add(const Label& label) {
  const std::lock_guard lock(mutex_);
  const auto store = [&](std::string_view text) {
    const size_t before = texts_.size();
    texts_ += valid_text(text);
    return static_cast<uint32_t>(texts_.size() - before);
  };
  labels_.push_back({texts_.size(), store(label.name), store(label.brief), store(label.note), label.kind,
                     label.line, label.parent});
  return static_cast<LabelId>(labels_.size() - 1);
}

LabelId IndexWriter::intern(uint64_t key, const std::function<LabelId()>& make) {
  const std::lock_guard lock(mutex_);
  if (const auto known = interned_.find(key); known != interned_.end()) return known->second;
  const LabelId made = make();
  interned_.emplace(key, made);
  return made;
}

void IndexWriter::add_track(const TrackKey& key, std::deque<RowWriter>& rows) {
  if (rows.empty()) return;
  const std::lock_guard lock(mutex_);
  const Process& process = trace_.process(key.process);
  tracks_.push_back({key, static_cast<uint32_t>(rows_.size()), static_cast<uint32_t>(rows.size()),
                     add_title(*this, key), add_group_title(*this, key), process.pid, process.rank});
  for (RowWriter& writer : rows) {
    format::Row& row = rows_.emplace_back(writer.finish());
    row.track = static_cast<uint32_t>(tracks_.size() - 1);
    row.kind = key.kind;
  }
}

format::Array IndexWriter::append(std::span<const std::byte> bytes, size_t count, size_t alignment) {
  const std::lock_guard lock(mutex_);
  unwritten_.append((0 - written_ - unwritten_.size()) % alignment, '\0');
  const format::Array array{written_ + unwritten_.size(), count};
  unwritten_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (unwritten_.size() >= kBytesAtOnce) flush();
  return array;
}

void IndexWriter::flush() {
  if (!write_at(file_, written_, unwritten_)) throw_errno("cannot write the timeline's index");
  written_ += unwritten_.size();
  unwritten_.clear();
}

void IndexWriter::shorten_kernels() {
  std::vector<format::StoredLabel*> kernels;
  std::vector<std::string> names;
  for (format::StoredLabel& label : labels_) {
    if (label.kind != LabelKind::kKernel && label.kind != LabelKind::kCommunication) continue;
    kernels.push_back(&label);
    names.push_back(texts_.substr(label.offset, label.name_bytes));
  }
  const ShortNames short_names(names, kBriefWidth);
  for (size_t at = 0; at < kernels.size(); ++at) {
    const std::string brief = short_names.of(names[at]);
    if (brief == names[at]) continue;
    *kernels[at] = {texts_.size(), kernels[at]->name_bytes, static_cast<uint32_t>(brief.size()), 0,
                    kernels[at]->kind};
    texts_.append(names[at]) += brief;
  }
}

void IndexWriter::finish(std::string_view attachment) {
  shorten_kernels();
  if (footer_.time == trace::kNoTime) footer_.time = {};
  footer_.tracks = append(tracks_);
  footer_.rows = append(rows_);
  footer_.labels = append(labels_);
  footer_.texts = append(std::as_bytes(std::span(texts_)), texts_.size(), 1);
  footer_.attachment = append(std::as_bytes(std::span(attachment)), attachment.size(), 1);
  const uint64_t sum_offset = append(std::vector{footer_}).offset + offsetof(format::Footer, checksum);
  flush();
  const std::string summed = read_at(file_, footer_.tracks.offset, sum_offset - footer_.tracks.offset);
  const uint64_t sum = store::checksum(std::as_bytes(std::span(summed)));
  written_ = sum_offset;
  append(std::vector{sum});
  flush();
}

void RowWriter::close_page() {
  const Slice& last = slices_.back();
  format::Page page{slices_[0].begin, last.begin, last.end};
  page.last_label = last.label;
  page.count = (pages_.empty() ? 0 : pages_.back().count) + slices_.size();
  page.busy_ns = pages_.empty() ? 0 : pages_.back().busy_ns;
  const auto bit_of = [&](uint64_t time) {
    return uint64_t{1} << std::min(time / index_.footer_.part_ns, format::kParts - 1);
  };
  const uint64_t parts = (bit_of(last.begin) - bit_of(page.begin)) | bit_of(last.begin);

  std::array<char, format::kMostPageSlices * format::kMostSliceBytes> bytes;
  uint64_t time = page.begin;
  for (const Slice& slice : slices_) {
    for (const uint64_t number : {slice.begin - time, slice.ns(), uint64_t{slice.label}})
      page.bytes += static_cast<uint32_t>(protozero::add_varint_to_buffer(&bytes[page.bytes], number));
    time = slice.end;
    page.busy_ns += slice.ns();
    if (&slice != &last) page.top.add(format::Top::of(slice, is_curve_));
    if (is_curve_) continue;
    format::Use& use = uses_[slice.label];
    use = {slice.label, use.count + 1, use.parts | parts};
  }
  page.offset = index_.append(std::as_bytes(std::span(bytes).first(page.bytes)), 0, 1).offset;
  // A page that a gap cut short says little of the usual spacing.
  round_ns_ = slices_.size() >= kUsualPageSlices / 2
                  ? std::bit_ceil((last.begin - page.begin) / slices_.size() * kUsualPageSlices + 1)
                  : 2 * std::min(round_ns_, kLatestTime);
  pages_.push_back(page);
  slices_.clear();
}

// The index's lock is held, so the directory lies in one piece.
format::Row RowWriter::finish() {
  if (!slices_.empty()) close_page();
  trace::Spool<format::Page>::Reader pages(pages_);
  format::Row row{.pages = index_.append({}, pages.size(), alignof(format::Page))};
  std::vector<format::Top> tops(pages.size() / format::kFanOut);
  for (size_t at = 0; at < pages.size(); ++at) {
    const format::Page& page = pages[at];
    index_.append(std::as_bytes(std::span(&page, 1)), 1, 1);
    index_.footer_.time.widen({page.begin, page.last_end});
    if (at / format::kFanOut == tops.size()) continue;
    tops[at / format::kFanOut].add(page.top);
    tops[at / format::kFanOut].add(format::Top::of(page.last(), is_curve_));
  }
  for (size_t level = 0, size = tops.size(); size >= format::kFanOut;
       level += size, size /= format::kFanOut) {
    tops.resize(tops.size() + size / format::kFanOut);
    for (size_t at = 0; at < size - size % format::kFanOut; ++at)
      tops[level + size + at / format::kFanOut].add(tops[level + at]);
  }
  row.tops = index_.append(tops);
  std::vector<format::Use> uses;
  uses.reserve(uses_.size());
  for (const auto& [label, use] : uses_) uses.push_back(use);
  row.uses = index_.append(uses);
  return row;
}

void TrackWriter::add(trace::Interval time, LabelId label) {
  const auto [begin, end] = since_start(index_.trace(), time);
  if (rows_.empty()) rows_.emplace_back(index_, space_, is_curve_);
  if (RowWriter& first = rows_.front(); first.free_from() <= begin) return first.add({begin, end, label});
  for (; !taken_.empty() && taken_.top().first <= begin; taken_.pop()) free_.push(taken_.top().second);
  if (free_.empty()) {
    free_.push(rows_.size());
    rows_.emplace_back(index_, space_, is_curve_);
  }
  RowWriter& row = rows_[free_.top()];
  const uint64_t own_begin = std::max(begin, row.free_from());
  row.add({own_begin, std::max(own_begin, end), label});
  taken_.emplace(row.free_from(), free_.top());
  free_.pop();
}

void TrackWriter::add_to_row(size_t row, trace::Interval time, LabelId label) {
  while (rows_.size() <= row) rows_.emplace_back(index_, space_, is_curve_);
  const auto [begin, end] = since_start(index_.trace(), time);
  const uint64_t own_begin = std::max(begin, rows_[row].free_from());
  if (own_begin < end) rows_[row].add({own_begin, end, label});
}

void TrackSet::finish() {
  for (auto& [key, track] : tracks_) index_.add_track(key, track.rows_);
  tracks_.clear();
  latest_ = nullptr;
}

}  // namespace gputap::timeline

#include "timeline/index.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <protozero/varint.hpp>
#include <stdexcept>

#include "base/system.h"
#include "store/format.h"

namespace gputap::timeline {
namespace {

void expect_whole(bool is_whole) {
  if (!is_whole) throw std::runtime_error("the timeline's index is damaged; delete it from gputap's cache");
}

}  // namespace

Index::Index(UniqueFd file)
    : file_(std::move(file)),
      size_(static_cast<uint64_t>(std::max<off_t>(lseek(file_.get(), 0, SEEK_END), 0))) {
  expect_whole(size_ >= sizeof footer_);
  void* mapped = mmap(nullptr, size_, PROT_READ, MAP_SHARED, file_.get(), 0);
  if (mapped == MAP_FAILED) throw_errno("cannot map the timeline's index");
  mapped_.reset(static_cast<const std::byte*>(mapped),
                [mapped, size = size_](const std::byte* /*same*/) { munmap(mapped, size); });
  std::memcpy(&footer_, mapped_.get() + size_ - sizeof footer_, sizeof footer_);
  const uint64_t summed_end = size_ - sizeof footer_ + offsetof(format::Footer, checksum);
  expect_whole(footer_.magic == format::kMagic &&
               footer_.checksum == store::checksum(array<std::byte>(
                                       {footer_.tracks.offset, summed_end - footer_.tracks.offset})));
  tracks_ = array<format::Track>(footer_.tracks);
  rows_ = array<format::Row>(footer_.rows);
  labels_ = array<format::StoredLabel>(footer_.labels);
  for (const format::Track& each : tracks_) by_key_[each.key] = &each;
}

const std::byte* Index::bytes_of(format::Array place, size_t item_size, size_t alignment) const {
  expect_whole(place.offset <= size_ && place.count <= (size_ - place.offset) / item_size &&
               place.offset % alignment == 0);
  return mapped_.get() + place.offset;
}

const format::Track* Index::track(const TrackKey& key) const {
  const auto found = by_key_.find(key);
  return found != by_key_.end() ? found->second : nullptr;
}

uint64_t Index::slice_count(const format::Row& row) const {
  return row.pages.count != 0 ? array<format::Page>(row.pages).back().count : 0;
}

Label Index::label(LabelId id) const {
  if (id >= labels_.size()) return {};
  const format::StoredLabel& stored = labels_[id];
  const std::span<const char> texts = array<char>(footer_.texts);
  const std::string_view text = std::string_view(texts.data(), texts.size()).substr(stored.offset);
  return {stored.kind,
          text.substr(0, stored.name_bytes),
          text.substr(stored.name_bytes, stored.brief_bytes),
          text.substr(size_t{stored.name_bytes} + stored.brief_bytes, stored.note_bytes),
          stored.line,
          stored.parent};
}

std::string_view Index::attachment() const {
  const std::span<const char> text = array<char>(footer_.attachment);
  return {text.data(), text.size()};
}

// The slices of one column. The latest is held apart, until it is known to be the last.
class RowReader::Column {
 public:
  explicit Column(const RowReader& row) : row_(row) {}

  void add(std::span<const Slice> slices) {
    join_last(slices[0].begin);
    last_ = slices.back();
    run_.count += slices.size() - 1;
    format::Top top = top_;
    uint64_t busy_ns = 0;
    for (const Slice& slice : slices.first(slices.size() - 1)) {
      busy_ns += slice.ns();
      top.add(format::Top::of(slice, row_.is_curve_));
    }
    run_.busy_ns += busy_ns;
    top_ = top;
  }

  void add_pages(size_t first, size_t end) {
    const format::Page& final = row_.pages_[end - 1];
    const format::Page earlier = first != 0 ? row_.pages_[first - 1] : format::Page();
    join_last(row_.pages_[first].begin);
    last_ = final.last();
    run_.count += final.count - earlier.count - 1;
    run_.busy_ns += final.busy_ns - earlier.busy_ns - last_->ns();
    top_.add(row_.top_of_pages(first, end - 1));
    top_.add(final.top);
  }

  void finish(uint64_t column_ns, std::vector<Run>& runs) {
    if (!last_) return;
    const Slice last = *last_;
    const bool is_apart = last.ns() >= column_ns;
    if (!is_apart) join_last(0);
    run_.end = run_.count == 1 ? run_.begin + run_.busy_ns : is_apart ? last.begin : last.end;
    run_.label = static_cast<LabelId>(top_.label);
    if (run_.count != 0) runs.push_back(run_);
    if (is_apart) runs.push_back({last.begin, last.end, last.label, 1, last.ns()});
  }

 private:
  void join_last(uint64_t next_begin) {
    if (!last_) {
      run_.begin = next_begin;
      return;
    }
    ++run_.count;
    run_.busy_ns += last_->ns();
    top_.add(format::Top::of(*last_, row_.is_curve_));
  }

  const RowReader& row_;
  Run run_;
  format::Top top_;
  std::optional<Slice> last_;
};

RowReader::RowReader(const Index& index, const format::Row& row)
    : index_(index),
      is_curve_(is_curve(row.kind)),
      pages_(index.array<format::Page>(row.pages)),
      tops_(index.array<format::Top>(row.tops)) {}

size_t RowReader::page_from(uint64_t time, size_t first) const {
  // The answer is mostly near, and a search of all would miss the processor's cache at every step.
  size_t step = 1;
  for (; first + step <= pages_.size() && pages_[first + step - 1].last_begin < time; step *= 2)
    first += step;
  const auto near = pages_.subspan(first, std::min(step, pages_.size() - first));
  return first + static_cast<size_t>(std::ranges::lower_bound(near, time, {}, &format::Page::last_begin) -
                                     near.begin());
}

std::span<const Slice> RowReader::slices(size_t page) {
  if (decoded_ == page) return slices_;
  const format::Page& entry = pages_[page];
  std::array<char, format::kMostPageSlices * format::kMostSliceBytes> bytes;
  expect_whole(entry.bytes <= bytes.size() && pread(index_.file_.get(), bytes.data(), entry.bytes,
                                                    static_cast<off_t>(entry.offset)) == entry.bytes);
  decoded_ = SIZE_MAX;
  const uint64_t count = entry.count - (page != 0 ? pages_[page - 1].count : 0);
  expect_whole(count - 1 < format::kMostPageSlices);
  slices_.resize(count);
  uint64_t time = entry.begin;
  const char* at = bytes.data();
  const char* const end = at + entry.bytes;
  for (Slice& slice : slices_) {
    slice.begin = time + protozero::decode_varint(&at, end);
    slice.end = time = slice.begin + protozero::decode_varint(&at, end);
    slice.label = static_cast<LabelId>(protozero::decode_varint(&at, end));
  }
  expect_whole(slices_.back().begin == entry.last_begin && time == entry.last_end);
  decoded_ = page;
  return slices_;
}

format::Top RowReader::top_of_pages(size_t first, size_t end) const {
  format::Top top;
  // Takes the ragged ends, and leaves the rest to the level above.
  const auto climb = [&](const auto& take) {
    for (; first < end && first % format::kFanOut != 0; ++first) take(first);
    for (; first < end && end % format::kFanOut != 0; --end) take(end - 1);
    first /= format::kFanOut;
    end /= format::kFanOut;
  };
  climb([&](size_t at) {
    top.add(pages_[at].top);
    top.add(format::Top::of(pages_[at].last(), is_curve_));
  });
  for (size_t level = 0, size = pages_.size() / format::kFanOut; first < end;
       level += size, size /= format::kFanOut)
    climb([&](size_t at) { top.add(tops_[level + at]); });
  return top;
}

void RowReader::draw(trace::Interval time, uint64_t column_ns, std::vector<Run>& runs) {
  size_t page = page_from(time.begin);
  size_t at = 0;
  if (page < pages_.size() && pages_[page].begin < time.begin) {
    const std::span<const Slice> own = slices(page);
    at = static_cast<size_t>(std::ranges::lower_bound(own, time.begin, {}, &Slice::begin) - own.begin());
  }
  const auto next_begin = [&] {
    return page == pages_.size() ? UINT64_MAX : at == 0 ? pages_[page].begin : slices(page)[at].begin;
  };
  while (next_begin() < time.end) {
    const uint64_t limit = std::min(time.end, (next_begin() / column_ns + 1) * column_ns);
    Column column(*this);
    while (next_begin() < limit) {
      if (at == 0 && pages_[page].last_begin < limit) {
        const size_t end = std::max(page + 1, page_from(limit, page));
        column.add_pages(std::exchange(page, end), end);
        continue;
      }
      const std::span<const Slice> own = slices(page);
      const size_t first = at;
      while (at < own.size() && own[at].begin < limit) ++at;
      column.add(own.subspan(first, at - first));
      if (at == own.size()) std::tie(page, at) = std::pair(page + 1, 0);
    }
    column.finish(column_ns, runs);
  }
}

std::optional<Slice> RowReader::before(uint64_t time) {
  const size_t page = page_from(time);
  if (page < pages_.size() && pages_[page].begin < time)
    return std::ranges::lower_bound(slices(page), time, {}, &Slice::begin)[-1];
  return page != 0 ? std::optional(pages_[page - 1].last()) : std::nullopt;
}

std::optional<Slice> RowReader::from(uint64_t time) {
  const size_t page = page_from(time);
  if (page == pages_.size()) return std::nullopt;
  return *std::ranges::lower_bound(slices(page), time, {}, &Slice::begin);
}

std::optional<Slice> RowReader::find(trace::Interval time, bool is_backward,
                                     const std::function<bool(LabelId)>& is_wanted) {
  const size_t first = page_from(time.begin);
  const size_t end = std::min(page_from(time.end, first) + 1, pages_.size());
  for (size_t step = 0; first + step < end; ++step) {
    const std::span<const Slice> own = slices(is_backward ? end - 1 - step : first + step);
    for (size_t at = 0; at < own.size(); ++at) {
      const Slice& slice = own[is_backward ? own.size() - 1 - at : at];
      if (slice.begin >= time.begin && slice.begin < time.end && is_wanted(slice.label)) return slice;
    }
  }
  return std::nullopt;
}

}  // namespace gputap::timeline

#include "tables/sorted_rows.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace gputap::tables {
namespace {

// A search reads one page, so they are small.
constexpr size_t kPageCells = 512;
constexpr size_t kPagesReadOfARun = 4;

// As std::partition_point, of the numbers below `count`.
size_t first_not(size_t count, const auto& is_before) {
  size_t low = 0;
  while (low < count) {
    const size_t middle = std::midpoint(low, count);
    is_before(middle) ? low = middle + 1 : count = middle;
  }
  return low;
}

}  // namespace

struct SortedRows::Page {
  size_t size_in_bytes() const { return sizeof(uint64_t) * cells.size(); }

  std::vector<uint64_t> cells;
};

SortedRows::SortedRows(size_t width, std::vector<Ranks> keys, size_t budget_bytes, uint64_t descending)
    : width_(width),
      keys_(std::move(keys)),
      descending_(descending),
      ranks_(std::min(keys_.size() + 1, width)),
      page_cells_((kPageCells / width + 1) * width),
      run_cells_((budget_bytes / 4 / sizeof(uint64_t) / page_cells_ + 1) * page_cells_),
      pages_(budget_bytes / 4) {}

int SortedRows::compare(const uint64_t* a, const uint64_t* b, size_t count) const {
  for (size_t cell = 0; cell < count; ++cell) {
    if (a[cell] != b[cell]) return rank(a, cell) < rank(b, cell) ? -1 : 1;
  }
  return 0;
}

void SortedRows::add(Cells row) {
  if (cells_.size() == run_cells_) spill();
  for (const uint64_t cell : row) cells_.push_back(cell);
  cell_count_ += width_;
}

// A radix sort: keys are mostly a few names, or ids that lie close, and so differ in few bytes.
void SortedRows::sort() {
  for (size_t key = keys_.size(); key-- > 0;) {
    if (keys_[key]) ranks_[key] = keys_[key]();
    uint64_t differing = 0;
    for (size_t at = 0; at < cells_.size(); at += width_)
      differing |= rank(&cells_[at], key) ^ rank(cells_.data(), key);
    for (unsigned shift = 0; shift < 64; shift += 8) {
      if ((differing >> shift & 0xff) != 0) sort_by_byte(key, shift);
    }
  }
}

void SortedRows::sort_by_byte(size_t key, unsigned shift) {
  const size_t width = width_;
  const Cells cells = cells_;
  const auto byte_of = [&](size_t at) { return rank(&cells[at], key) >> shift & 0xff; };
  std::array<size_t, 256> places{};
  for (size_t at = 0; at < cells.size(); at += width) places[byte_of(at)] += width;
  std::exclusive_scan(places.begin(), places.end(), places.begin(), size_t{0});
  spare_.resize(cells.size());
  for (size_t at = 0; at < cells.size(); at += width) {
    size_t& place = places[byte_of(at)];
    std::copy_n(&cells[at], width, &spare_[place]);
    place += width;
  }
  cells_.swap(spare_);
}

void SortedRows::spill() {
  sort();
  const std::span<const std::byte> bytes = std::as_bytes(std::span(cells_));
  const uint64_t offset = runs_file_.append(bytes);
  runs_.push_back({offset, offset + bytes.size()});
  cells_.clear();
}

bool SortedRows::refill(Run& run) const {
  run.cells.resize(std::min(kPagesReadOfARun * page_cells_, (run.end - run.offset) / sizeof(uint64_t)));
  runs_file_.read(run.offset, std::as_writable_bytes(std::span(run.cells)));
  run.offset += sizeof(uint64_t) * run.cells.size();
  run.at = 0;
  return !run.cells.empty();
}

void SortedRows::merge() {
  const auto follows = [&](const Run* a, const Run* b) {
    const int order = compare(&a->cells[a->at], &b->cells[b->at], keys_.size());
    return order != 0 ? order > 0 : a > b;
  };
  const auto write = [&] {
    note_pages();
    file_.append(std::as_bytes(std::span(cells_)));
    cells_.clear();
  };
  std::vector<Run*> heap;
  for (Run& run : runs_) {
    if (refill(run)) heap.push_back(&run);
  }
  std::ranges::make_heap(heap, follows);
  while (!heap.empty()) {
    std::ranges::pop_heap(heap, follows);
    Run& run = *heap.back();
    bool has_more = true;
    while (has_more && (heap.size() == 1 || follows(heap[0], &run))) {
      if (cells_.size() == run_cells_) write();
      for (size_t cell = 0; cell < width_; ++cell) cells_.push_back(run.cells[run.at++]);
      has_more = run.at < run.cells.size() || refill(run);
    }
    has_more ? void(std::ranges::push_heap(heap, follows)) : heap.pop_back();
  }
  write();
}

void SortedRows::note_pages() {
  for (size_t at = 0; at < cells_.size(); at += page_cells_)
    firsts_.insert(firsts_.end(), &cells_[at], &cells_[at] + ranks_.size());
}

void SortedRows::finish() {
  if (runs_.empty()) {
    sort();
    note_pages();
  } else {
    spill();
    merge();
    cells_ = std::vector<uint64_t>();
    runs_ = std::vector<Run>();
    runs_file_ = {};
  }
  spare_ = std::vector<uint64_t>();
}

void SortedRows::Reader::load(size_t page) {
  at_ = 0;
  if (std::exchange(page_, page) == page) return;
  const size_t offset = page * rows_.page_cells_;
  const size_t size = std::min(rows_.page_cells_, rows_.cell_count_ - offset);
  if (!rows_.cells_.empty()) {
    cells_ = Cells(rows_.cells_).subspan(offset, size);
    return;
  }
  held_ = rows_.pages_.get<Page>(&rows_.firsts_[page], [&](Page& made) {
    made.cells.resize(size);
    rows_.file_.read(sizeof(uint64_t) * offset, std::as_writable_bytes(std::span(made.cells)));
  });
  cells_ = held_->cells;
}

void SortedRows::Reader::seek(Cells cells) {
  if (rows_.page_count() == 0) return;
  const auto is_before = [&](const uint64_t* row) {
    return rows_.compare(row, cells.data(), cells.size()) < 0;
  };
  const size_t width = rows_.width_;
  // Most often it is the row at which the last search stopped reading.
  if (at_ >= 2 * width && is_before(&cells_[at_ - 2 * width]) && !is_before(&cells_[at_ - width])) {
    at_ -= width;
    return;
  }
  // Searches mostly come in order, and then stay in a page for long.
  if (cells_.empty() || !is_before(cells_.data()) || is_before(&cells_[cells_.size() - width])) {
    const size_t after = first_not(rows_.page_count(), [&](size_t page) {
      return is_before(&rows_.firsts_[page * rows_.ranks_.size()]);
    });
    load(std::max<size_t>(after, 1) - 1);
  }
  at_ = width * first_not(cells_.size() / width, [&](size_t row) { return is_before(&cells_[row * width]); });
}

const uint64_t* SortedRows::Reader::next() {
  if (at_ == cells_.size()) {
    // Before the first page, the number wraps round to it.
    if (page_ + 1 == rows_.page_count()) return nullptr;
    load(page_ + 1);
  }
  return &cells_[std::exchange(at_, at_ + rows_.width_)];
}

}  // namespace gputap::tables

#include "trace/scan.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace gputap::trace {
namespace {

constexpr size_t kSpilledRowsAtOnce = 64;
// The tables of one block begin together, so one would not do.
constexpr size_t kChunksAhead = 2;

}  // namespace

std::vector<const Chunk*> chunks_in(const Trace& trace, std::span<const TableId> tables,
                                    const Extent& extent) {
  std::vector<uint32_t> files = extent.files;
  if (files.empty()) {
    files.resize(trace.files().size());
    std::iota(files.begin(), files.end(), 0);
  }
  std::vector<const Chunk*> chunks;
  for (const uint32_t file : files) {
    const auto first = std::ssize(chunks);
    for (const TableId table : tables) {
      for (const Chunk& chunk : trace.chunks(file, table)) {
        if (chunk.time.touches(extent.time)) chunks.push_back(&chunk);
      }
    }
    std::ranges::stable_sort(chunks.begin() + first, chunks.end(), {}, &Chunk::block);
  }
  return chunks;
}

Cursor::Cursor(const Trace& trace, std::span<const TableId> tables, const Extent& extent, Progress progress,
               Rewriting rewriting)
    : trace_(trace),
      time_(extent.time),
      progress_(std::move(progress)),
      rewriting_(std::move(rewriting)),
      chunks_(chunks_in(trace, tables, extent)) {
  std::ranges::stable_sort(chunks_, {}, [](const Chunk* chunk) { return chunk->time.begin; });
}

inline bool Cursor::precedes(const Run& a, const Run& b) {
  if (a.at->begin != b.at->begin) [[likely]] {
    return a.at->begin < b.at->begin;
  }
  return std::pair(event_table(a.table).order(a.at->row), a.number) <
         std::pair(event_table(b.table).order(b.at->row), b.number);
}

inline void Cursor::sink_first() {
  for (size_t at = 0, child = 1; child < open_.size(); at = child, child = 2 * at + 1) {
    if (child + 1 < open_.size() && precedes(*open_[child + 1], *open_[child])) ++child;
    if (!precedes(*open_[child], *open_[at])) break;
    std::swap(open_[at], open_[child]);
  }
}

inline const std::byte* Cursor::advance() {
  if (!open_.empty()) {
    if (++open_[0]->at == open_[0]->end) finish_first();
    sink_first();
  }
  while (opened_ < chunks_.size() && (open_.empty() || chunks_[opened_]->time.begin <= open_[0]->at->begin))
    open_next();
  return !open_.empty() && open_[0]->at->begin <= time_.end ? open_[0]->at->row : nullptr;
}

const std::byte* Cursor::next() {
  const std::byte* row = advance();
  while (row != nullptr && open_[0]->at->begin < time_.begin &&
         ~event_table(table()).order(row).inverted_end < time_.begin)
    row = advance();
  return row;
}

size_t Cursor::row_size(TableId table) const {
  return event_table(table).stored->row_size + (rewrites(table) ? rewriting_.extra_bytes : 0);
}

std::shared_ptr<const Rows> Cursor::rewritten(const Rows& rows) const {
  const size_t size = row_size(rewriting_.table);
  auto copy = std::make_shared<Rows>(Rows{std::vector<std::byte>(size * rows.sorted.size()), rows.sorted});
  std::byte* row = copy->bytes.data();
  for (Rows::Entry& entry : copy->sorted) {
    std::memcpy(row, entry.row, size - rewriting_.extra_bytes);
    rewriting_.change(row);
    entry.row = std::exchange(row, row + size);
  }
  return copy;
}

std::shared_ptr<const Rows> Cursor::next_rows() {
  std::shared_ptr<const Rows> rows = ahead_.empty() ? trace_.rows(*chunks_[opened_]) : ahead_.front().get();
  if (!ahead_.empty()) ahead_.pop_front();
  ++opened_;
  while (reads_ahead_ && ahead_.size() < kChunksAhead && opened_ + ahead_.size() < chunks_.size()) {
    ahead_.push_back(std::async(
        [&trace = trace_, chunk = chunks_[opened_ + ahead_.size()]] { return trace.rows(*chunk); }));
  }
  return rows;
}

void Cursor::open_next() {
  const Chunk& chunk = *chunks_[opened_];
  auto run = std::make_unique<Run>(Run{.table = chunk.table, .number = opened_, .rows = next_rows()});
  if (progress_) progress_(static_cast<double>(opened_) / static_cast<double>(chunks_.size()));
  if (run->rows->sorted.empty()) return;
  if (rewrites(chunk.table) &&
      (!rewriting_.needs_change ||
       std::ranges::any_of(run->rows->sorted, std::cref(rewriting_.needs_change), &Rows::Entry::row)))
    run->rows = rewritten(*run->rows);
  run->at = run->rows->sorted.data();
  run->end = run->at + run->rows->sorted.size();
  if (held_bytes_ > trace_.budget_bytes() && run->rows->sorted.size() > kSpilledRowsAtOnce) {
    spill(*run);
  } else {
    held_bytes_ += run->rows->size_in_bytes();
  }
  open_.push_back(std::move(run));
  std::ranges::push_heap(open_, [](const auto& a, const auto& b) { return precedes(*b, *a); });
}

void Cursor::spill(Run& run) {
  const size_t size = row_size(run.table);
  std::vector<std::byte> bytes;
  for (const Rows::Entry& entry : run.rows->sorted) bytes.insert(bytes.end(), entry.row, entry.row + size);
  run.spill_begin = run.spill_at = scratch_.append(bytes);
  run.spill_end = run.spill_begin + bytes.size();
  read_spilled(run);
}

void Cursor::read_spilled(Run& run) {
  const size_t size = row_size(run.table);
  const auto rows = std::make_shared<Rows>();
  rows->bytes.resize(std::min(run.spill_end - run.spill_at, kSpilledRowsAtOnce * size));
  scratch_.read(run.spill_at, rows->bytes);
  run.spill_at += rows->bytes.size();
  const auto order = event_table(run.table).order;
  rows->sorted.reserve(kSpilledRowsAtOnce);
  for (size_t at = 0; at < rows->bytes.size(); at += size)
    rows->sorted.push_back({order(&rows->bytes[at]).begin, &rows->bytes[at]});
  run.rows = rows;
  run.at = rows->sorted.data();
  run.end = run.at + rows->sorted.size();
}

void Cursor::finish_first() {
  Run& run = *open_[0];
  if (run.spill_at != run.spill_end) return read_spilled(run);
  if (run.spill_end != 0) {
    scratch_.discard(run.spill_begin, run.spill_end - run.spill_begin);
  } else {
    held_bytes_ -= run.rows->size_in_bytes();
  }
  std::swap(open_[0], open_.back());
  open_.pop_back();
}

}  // namespace gputap::trace

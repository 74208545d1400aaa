#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <queue>
#include <span>
#include <string>
#include <vector>

#include "timeline/index_format.h"
#include "trace/spool.h"

namespace gputap::timeline {

class RowWriter;

// Any thread may call it. It throws std::system_error where the file cannot be written.
class IndexWriter {
 public:
  // The file is empty, and stays the caller's.
  IndexWriter(const trace::Trace& trace, int file);

  const trace::Trace& trace() const { return trace_; }

  // Each call makes a new one. Kernels get their brief names at the end.
  LabelId add(const Label& label);
  // The same id for equal `key`s. `make` runs only for the first.
  LabelId intern(uint64_t key, const std::function<LabelId()>& make);
  void add_track(const TrackKey& key, std::deque<RowWriter>& rows);
  void finish(std::string_view attachment = {});

 private:
  friend class RowWriter;

  format::Array append(std::span<const std::byte> bytes, size_t count, size_t alignment);
  template <class Item>
  format::Array append(const std::vector<Item>& items) {
    return append(std::as_bytes(std::span(items)), items.size(), alignof(Item));
  }
  void flush();
  void shorten_kernels();

  const trace::Trace& trace_;
  int file_;
  std::recursive_mutex mutex_;
  std::string unwritten_;
  uint64_t written_ = 0;
  format::Footer footer_;
  std::vector<format::Track> tracks_;
  std::vector<format::Row> rows_;
  std::vector<format::StoredLabel> labels_ = std::vector<format::StoredLabel>(1);
  std::string texts_;
  boost::unordered_flat_map<uint64_t, LabelId> interned_;
};

class RowWriter {
 public:
  RowWriter(IndexWriter& index, trace::SpoolSpace& space, bool is_curve)
      : index_(index), is_curve_(is_curve), pages_(space) {}

  // The earliest that a further slice may begin.
  uint64_t free_from() const { return free_from_; }

  // Pages are cut at round times, where the columns of a wide view are cut too. That then reads none.
  void add(const Slice& slice) {
    if (!slices_.empty() &&
        ((slice.begin ^ slices_.back().begin) >= round_ns_ || slices_.size() == format::kMostPageSlices))
      close_page();
    slices_.push_back(slice);
    free_from_ = std::max(slice.end, slice.begin + 1);
  }

 private:
  friend class IndexWriter;

  void close_page();
  format::Row finish();

  IndexWriter& index_;
  bool is_curve_;
  uint64_t free_from_ = 0;
  uint64_t round_ns_ = UINT64_MAX;
  std::vector<Slice> slices_;
  trace::Spool<format::Page> pages_;
  boost::unordered_flat_map<LabelId, format::Use> uses_;
};

// For one thread. Its times are the trace's own.
class TrackWriter {
 public:
  TrackWriter(IndexWriter& index, trace::SpoolSpace& space, TrackKind kind)
      : index_(index), space_(space), is_curve_(is_curve(kind)) {}

  // In order of begin. It goes to the highest row that is free.
  void add(trace::Interval time, LabelId label);
  // It loses what the row has covered already.
  void add_to_row(size_t row, trace::Interval time, LabelId label);

 private:
  friend class TrackSet;

  template <class Item>
  using MinHeap = std::priority_queue<Item, std::vector<Item>, std::greater<>>;

  IndexWriter& index_;
  trace::SpoolSpace& space_;
  bool is_curve_;
  std::deque<RowWriter> rows_;
  // Of all rows but the first.
  MinHeap<std::pair<uint64_t, size_t>> taken_;
  MinHeap<size_t> free_;
};

// The tracks that one thread writes.
class TrackSet {
 public:
  explicit TrackSet(IndexWriter& index) : index_(index), space_{index.trace().budget_bytes()} {}

  TrackWriter& operator[](const TrackKey& key) {
    if (latest_ == nullptr || latest_->first != key)
      latest_ = &*tracks_.try_emplace(key, index_, space_, key.kind).first;
    return latest_->second;
  }

  // Hands them to the index, and begins again.
  void finish();

 private:
  IndexWriter& index_;
  // For the directories.
  trace::SpoolSpace space_;
  std::map<TrackKey, TrackWriter> tracks_;
  std::pair<const TrackKey, TrackWriter>* latest_ = nullptr;
};

}  // namespace gputap::timeline

// Reads what an IndexWriter wrote. Its cost follows the columns that are asked for, and not the slices.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/unique_fd.h"
#include "timeline/index_format.h"

namespace gputap::timeline {

// It is const once open, so threads share it.
class Index {
 public:
  // Throws where the file is not a whole index.
  explicit Index(UniqueFd file);

  // Of all its slices.
  trace::Interval time() const { return footer_.time; }
  uint64_t part_ns() const { return footer_.part_ns; }
  std::span<const format::Track> tracks() const { return tracks_; }
  // Null where it has none.
  const format::Track* track(const TrackKey& key) const;
  std::span<const format::Row> rows() const { return rows_; }
  std::span<const format::Use> uses(const format::Row& row) const { return array<format::Use>(row.uses); }
  uint64_t slice_count(const format::Row& row) const;
  size_t label_count() const { return labels_.size(); }
  // A blank one for an id that it lacks.
  Label label(LabelId id) const;
  std::string_view attachment() const;

 private:
  friend class RowReader;

  template <class Item>
  std::span<const Item> array(format::Array place) const {
    return {reinterpret_cast<const Item*>(bytes_of(place, sizeof(Item), alignof(Item))), place.count};
  }
  const std::byte* bytes_of(format::Array place, size_t item_size, size_t alignment) const;

  UniqueFd file_;
  uint64_t size_ = 0;
  // Pages are read and not mapped, so that those that were looked at do not stay in the process's memory.
  std::shared_ptr<const std::byte> mapped_;
  format::Footer footer_;
  std::span<const format::Track> tracks_;
  std::span<const format::Row> rows_;
  std::span<const format::StoredLabel> labels_;
  std::map<TrackKey, const format::Track*> by_key_;
};

// For one thread.
class RowReader {
 public:
  RowReader(const Index& index, const format::Row& row);

  // Adds the slices that begin in `time`, which does not hold its end. Those that begin in one column are one
  // run, but for a last one that is as long as a column. Columns begin at multiples of `column_ns`.
  void draw(trace::Interval time, uint64_t column_ns, std::vector<Run>& runs);
  // The last that begins before that time, and the first that does not.
  std::optional<Slice> before(uint64_t time);
  std::optional<Slice> from(uint64_t time);
  // Of those that begin in `time`, the first that is wanted, or the last.
  std::optional<Slice> find(trace::Interval time, bool is_backward,
                            const std::function<bool(LabelId)>& is_wanted);

 private:
  class Column;

  // The first with a slice that begins at that time or later.
  size_t page_from(uint64_t time, size_t first = 0) const;
  std::span<const Slice> slices(size_t page);
  format::Top top_of_pages(size_t first, size_t end) const;

  const Index& index_;
  bool is_curve_;
  std::span<const format::Page> pages_;
  std::span<const format::Top> tops_;
  size_t decoded_ = SIZE_MAX;
  std::vector<Slice> slices_;
};

}  // namespace gputap::timeline

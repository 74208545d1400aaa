#include "trace/row_finder.h"

#include <algorithm>

namespace gputap::trace {

struct RowFinder::KeyedRows {
  struct Entry {
    JoinKey key;
    const std::byte* row = nullptr;
  };

  size_t size_in_bytes() const { return bytes.size() + sizeof(Entry) * (sorted.size() + all.size()); }

  std::vector<std::byte> bytes;
  // One for each key.
  std::vector<Entry> sorted;
  // Only where some keys have several.
  std::vector<Entry> all;
};

std::shared_ptr<const RowFinder::KeyedRows> RowFinder::keyed_rows(const Chunk& chunk) const {
  return trace_.cache().get<KeyedRows>(&chunk, [&](KeyedRows& made) {
    using Entry = KeyedRows::Entry;
    const EventTable& type = event_table(table_);
    made.bytes = trace_.decode(chunk);
    made.sorted.reserve(chunk.rows);
    for (size_t at = 0; at < made.bytes.size(); at += type.stored->row_size)
      made.sorted.push_back({type.key(&made.bytes[at]), &made.bytes[at]});
    if (std::ranges::adjacent_find(made.sorted, std::greater_equal(), &Entry::key) == made.sorted.end())
      return;
    std::ranges::stable_sort(made.sorted, [&](const Entry& a, const Entry& b) {
      return a.key != b.key ? a.key < b.key : type.order(a.row) < type.order(b.row);
    });
    made.all = made.sorted;
    made.sorted.erase(std::unique(made.sorted.begin(), made.sorted.end(),
                                  [](const Entry& a, const Entry& b) { return a.key == b.key; }),
                      made.sorted.end());
  });
}

// A process that comes back after a release takes turns with others. It then keeps its window whatever the
// budget, or each turn would decode a chunk.
void RowFinder::release_windows() {
  for (auto& [owner, window] : windows_) {
    if (!window.was_released) window = {.was_released = true};
  }
  held_bytes_ = 0;
}

void RowFinder::move_window(JoinKey key) {
  if (held_bytes_ > trace_.budget_bytes()) release_windows();
  window_ = &windows_[{key.process, key.backend}];
  if (window_->ids.low.id <= key.id && key.id <= window_->ids.high) return;
  const auto is_own = [&](const IdPlace& place) { return place.ids.low.has_owner_of(key); };
  const std::span<const IdPlace> places = trace_.id_places(table_);
  auto place = std::ranges::upper_bound(places, key, {}, [](const IdPlace& each) { return each.ids.low; });
  Window moved{{{key.process, key.backend, 1},
                place != places.end() && is_own(*place) ? place->ids.low.id - 1 : UINT64_MAX}};
  uint64_t& low = moved.ids.low.id;
  while (place != places.begin() && is_own(*--place)) {
    if (place->reach < key.id) {
      low = std::max(low, place->reach + 1);
      break;
    }
    low = std::max(low, place->ids.high < key.id ? place->ids.high + 1 : place->ids.low.id);
    if (place->ids.high < key.id) continue;
    moved.ids.high = std::min(moved.ids.high, place->ids.high);
    moved.candidates.push_back({keyed_rows(*place->chunk)});
  }
  moved.was_released = window_->was_released;
  if (!moved.was_released) {
    for (const Candidate& each : moved.candidates) held_bytes_ += each.rows->size_in_bytes();
    for (const Candidate& each : window_->candidates) held_bytes_ -= each.rows->size_in_bytes();
  }
  *window_ = std::move(moved);
}

bool RowFinder::look_at(JoinKey key) {
  if (key.id == 0 || trace_.id_places(table_).empty()) return false;
  if (window_ == nullptr || !key.has_owner_of(window_->ids.low) || key.id < window_->ids.low.id ||
      key.id > window_->ids.high)
    move_window(key);
  return true;
}

void RowFinder::find_all(JoinKey key, std::vector<const std::byte*>& rows) {
  if (!look_at(key)) return;
  // The latest chunk comes first.
  for (size_t left = window_->candidates.size(); left != 0; --left) {
    const KeyedRows& keyed = *window_->candidates[left - 1].rows;
    const auto& entries = keyed.all.empty() ? keyed.sorted : keyed.all;
    for (auto entry = std::ranges::lower_bound(entries, key, {}, &KeyedRows::Entry::key);
         entry != entries.end() && entry->key == key; ++entry)
      rows.push_back(entry->row);
  }
}

const std::byte* RowFinder::find(JoinKey key) {
  if (!look_at(key)) return nullptr;
  const std::byte* first = nullptr;
  for (auto& [rows, hint] : window_->candidates) {
    const auto& sorted = rows->sorted;
    // Ids mostly come in a row, so the distance between two is often that between their rows.
    size_t at = hint + (key.id - sorted[hint].key.id);
    if (at >= sorted.size() || sorted[at].key != key)
      at = static_cast<size_t>(std::ranges::lower_bound(sorted, key, {}, &KeyedRows::Entry::key) -
                               sorted.begin());
    if (at == sorted.size() || sorted[at].key != key) continue;
    hint = at;
    if (first == nullptr || event_table(table_).order(sorted[at].row) < event_table(table_).order(first))
      first = sorted[at].row;
  }
  return first;
}

}  // namespace gputap::trace

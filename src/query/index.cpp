#include "query/index.h"

#include <algorithm>

namespace gputap::query {
namespace {

std::vector<ColumnCoder> coders_for(const FlatTable& table, std::span<const size_t> keys, ColumnSet others) {
  std::vector<ColumnCoder> coders;
  coders.reserve(keys.size() + others.count());
  for (const size_t column : keys) others.reset(coders.emplace_back(table, column).column());
  for (size_t column = 0; column < others.size(); ++column) {
    if (others[column]) coders.emplace_back(table, column);
  }
  return coders;
}

}  // namespace

Index::Index(Source& source, const FlatTable& table, std::span<const size_t> keys, uint64_t descending,
             ColumnSet used, const TimeBounds& bounds)
    // Rows need a cell to be counted.
    : used_(used.any() ? used : ColumnSet().set(kRowid)),
      key_count_(keys.size()),
      coders_(coders_for(table, keys, used_)),
      has_begins_(is_time(table, kBegin) && coders_.size() > key_count_ &&
                  coders_[key_count_].column() == kBegin),
      rows_(coders_.size(), ranks_of_keys(), source.trace().budget_bytes(), descending) {
  for (uint8_t cell = 0; const ColumnCoder& coder : coders_) cell_of_column_[coder.column()] = cell++;
  const bool has_ends = has_begins_ && is_time(table, kEnd) && used_[kEnd];
  std::vector<uint64_t> row(coders_.size());
  for (TableScan scan(source, table, used_, bounds, source.progress()); scan.next();) {
    for (size_t cell = 0; cell < row.size(); ++cell) row[cell] = coders_[cell].add(scan);
    if (has_ends) note_duration(scan);
    rows_.add(row);
  }
  rows_.finish();
  if (source.progress()) source.progress()(1);
}

std::vector<tables::SortedRows::Ranks> Index::ranks_of_keys() {
  std::vector<tables::SortedRows::Ranks> ranks(key_count_);
  for (size_t key = 0; key < key_count_; ++key) {
    if (coders_[key].is_text()) ranks[key] = [this, key] { return coders_[key].ranks(); };
  }
  return ranks;
}

void Index::note_duration(TableScan& scan) {
  const uint64_t begin = scan.value(kBegin).as.unsigned_number;
  const uint64_t end = scan.value(kEnd).as.unsigned_number;
  if (end == 0) return;
  longest_ns_ = std::max(longest_ns_, end - std::min(begin, end));
  most_reversed_ns_ = std::max(most_reversed_ns_, begin - std::min(begin, end));
}

std::optional<trace::Interval> Index::begins_within(const TimeBounds& bounds) const {
  if (!has_begins_) return {};
  const auto cell_of = [&](uint64_t time) {
    return time != 0 ? *coders_[key_count_].find(tables::number(std::min<uint64_t>(time, INT64_MAX))) : 0;
  };
  const trace::Interval& end = bounds.end;
  return trace::Interval{
      cell_of(std::max(bounds.begin.begin, end.begin - std::min(end.begin, longest_ns_))),
      cell_of(std::min(bounds.begin.end, std::min<uint64_t>(end.end, INT64_MAX) + most_reversed_ns_))};
}

void Index::Reader::start(Search& search) {
  search_ = &search;
  if (search.begin) search.keys.push_back(search.begin->begin);
  rows_.seek(search.keys);
  if (search.begin) search.keys.pop_back();
}

bool Index::Reader::next() {
  row_ = rows_.next();
  const std::vector<uint64_t>& keys = search_->keys;
  return row_ != nullptr && (keys.empty() || std::equal(keys.begin(), keys.end(), row_)) &&
         (!search_->begin || row_[keys.size()] <= search_->begin->end);
}

}  // namespace gputap::query

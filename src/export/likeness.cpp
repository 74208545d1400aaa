#include "export/likeness.h"

#include <xxhash.h>

#include <algorithm>

namespace gputap::formats {
namespace {

constexpr size_t kMaxPhraseBytes = size_t{16} << 20;

bool varies(const Column& field) {
  return field.type == ColumnType::kTime || field.name == "id" || field.name == "correlation" ||
         field.name == "sequence";
}

size_t steady_offset(const Table& table) {
  const auto first = std::ranges::find_if_not(table.columns, varies);
  return first != table.columns.end() ? first->offset : table.row_size;
}

}  // namespace

std::span<const FlatColumn> varying_columns(const FlatTable& table) {
  return {table.columns.begin(), std::ranges::find_if_not(table.columns, [](const FlatColumn& each) {
            return varies(*each.field);
          })};
}

std::span<const FlatColumn> steady_columns(const FlatTable& table) {
  return std::span(table.columns).subspan(varying_columns(table).size());
}

size_t QuickHash::operator()(std::string_view bytes) const { return XXH3_64bits(bytes.data(), bytes.size()); }

Likenesses::Likenesses() {
  for (trace::TableId table = 0; table < Events::kSize; ++table) {
    const Table& stored = *trace::event_table(table).stored;
    tables_[table] = {steady_offset(stored), stored.row_size};
  }
}

Likeness Likenesses::of(trace::TableId table, const std::byte* row) {
  auto& [steady_from, row_size, known] = tables_[table];
  const std::string_view steady(reinterpret_cast<const char*>(row) + steady_from, row_size - steady_from);
  if (const auto found = known.find(steady); found != known.end()) return found->second;
  if (++last_ % kKept == 0) {
    for (OfTable& each : tables_) each.known.clear();
  }
  return known.emplace(steady, last_).first->second;
}

std::string_view Phrases::keep_draft(Likeness likeness) {
  if (likeness == 0) return draft_.text();
  if (bytes_ > kMaxPhraseBytes) {
    phrases_ = std::vector<Phrase>(phrases_.size());
    bytes_ = 0;
  }
  Phrase& phrase = phrases_[likeness % phrases_.size()];
  bytes_ -= phrase.text.size();
  phrase = {likeness, std::string(draft_.text())};
  bytes_ += phrase.text.size();
  return phrase.text;
}

}  // namespace gputap::formats

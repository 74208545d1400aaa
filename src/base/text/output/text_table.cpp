#include "base/text/output/text_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/output/terminal.h"

namespace gputap {

std::vector<size_t> TextTable::number_widths() const {
  std::vector<size_t> widths(rows_[0].size() - 1);
  for (const auto& row : rows_) {
    for (size_t column = 0; column < widths.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  return widths;
}

size_t TextTable::name_room(size_t width) const {
  constexpr size_t kLeastNameWidth = 16;
  size_t used = 2;
  for (const size_t column : number_widths()) used += 2 + column;
  return std::max(width, used + kLeastNameWidth) - used;
}

size_t TextTable::shared_name_width(size_t width) const {
  constexpr size_t kLeastSharedWidth = 40;
  const size_t room = name_room(width);
  return room >= kLeastSharedWidth ? room : kSentenceNameWidth;
}

std::string TextTable::render(size_t width, ShortNames::Fit fit) const {
  std::vector<std::string> names;
  names.reserve(rows_.size());
  for (const auto& row : rows_) names.push_back(printable(row.back()));
  return render(width, ShortNames(std::move(names), name_room(width), fit));
}

std::string TextTable::render(size_t width, const ShortNames& names) const {
  const std::vector<size_t> widths = number_widths();
  const size_t room = name_room(width);
  std::string text;
  for (const auto& row : rows_) {
    for (size_t column = 0; column < widths.size(); ++column)
      text += fmt::format("  {:>{}}", row[column], widths[column]);
    if (!row.back().empty()) text += "  " + names.of(printable(row.back()), room);
    text += '\n';
  }
  return text;
}

}  // namespace gputap

#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "base/text/short_names.h"

namespace gputap {

// Of a name in a sentence.
inline constexpr size_t kSentenceNameWidth = 60;

// Right-aligned columns of numbers, then one column of names that takes the rest of the line.
class TextTable {
 public:
  explicit TextTable(std::vector<std::string> headings) : rows_{std::move(headings)} {}

  void add(std::vector<std::string> row) { rows_.push_back(std::move(row)); }
  // The width for names that sentences share with the table. In a narrow page they get longer ones.
  size_t shared_name_width(size_t width) const;
  // `fit` shortens a name to a width. Different names stay different.
  std::string render(size_t width, ShortNames::Fit fit) const;
  // For names that are also shown elsewhere. `names` holds their printable forms.
  std::string render(size_t width, const ShortNames& names) const;

 private:
  std::vector<size_t> number_widths() const;
  size_t name_room(size_t width) const;

  std::vector<std::vector<std::string>> rows_;
};

}  // namespace gputap

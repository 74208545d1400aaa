// Numbers, tables and messages for people.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/counts.h"
#include "base/text/short_names.h"

namespace gputap::cli {

// Three significant digits, such as "1.25 ms", "64.0 MiB" and "12.3 GB/s".
std::string duration_text(uint64_t ns);
std::string bytes_text(uint64_t bytes);
std::string bandwidth_text(uint64_t bytes, uint64_t ns);
// By its unit, such as "2.91 TB/s" or "88.0%". A count stays exact.
std::string quantity_text(double value, std::string_view unit);
std::string percent_text(uint64_t part, uint64_t whole);
// One character of a sparkline.
std::string_view bar_of(double value, double peak);

// Spells out control characters, so that a name cannot move the cursor or recolour the terminal.
std::string printable(std::string_view text);

// The message beside its label, wrapped and never cut.
std::string paragraph(std::string_view label, std::string_view message, size_t width);

// Writes "gputap: MESSAGE" to standard error. A failure to do so is ignored.
void tell(std::string_view message);
// Writes to standard output, or throws.
void print(std::string_view text);

// Of standard output: COLUMNS, else the terminal's, else 120.
size_t page_width();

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

}  // namespace gputap::cli

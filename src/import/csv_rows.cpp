#include "import/csv_rows.h"

#include <fmt/core.h>

#include <algorithm>

#include "import/formula_guard.h"

namespace gputap::formats {

CsvRows::CsvRows(const std::string& path, const HeaderTest& is_header, Progress progress)
    : input_(path), progress_(std::move(progress)) {
  input_.want(kMaxHeadBytes);
  for (const char separator : {',', ';', '\t', '|'}) {
    separator_ = separator;
    if (find_header(is_header)) return;
  }
  header_.clear();
}

bool CsvRows::find_header(const HeaderTest& is_header) {
  const std::string_view head = input_.window().substr(0, kMaxHeadBytes);
  size_t at = 0;
  next_line_ = 1;
  for (size_t tried = 0; tried < kMaxTitleRows && at < head.size(); ++tried) {
    // A line at a time, so that a quote in a title cannot swallow the header.
    const size_t line_end = std::min(head.find_first_of("\r\n", at), head.size());
    if (line_end == kMaxHeadBytes) return false;
    split(head.substr(at, line_end - at));
    at = line_end + (head.substr(line_end).starts_with("\r\n") ? 2 : 1);
    ++next_line_;
    header_.assign(cells_.begin(), cells_.end());
    while (!header_.empty() && header_.back().empty()) header_.pop_back();
    if (header_.size() > kMaxColumns || !is_header(header_)) continue;
    input_.skip(std::min(at, head.size()));
    return true;
  }
  return false;
}

// rocprofv3 does not double quotes. So a quote closes a cell only where the cell can end, and after one stray
// quote none is taken to be doubled.
size_t CsvRows::take_quoted(std::string_view text, size_t at, Split& row) {
  for (bool has_stray = false;;) {
    const size_t quote = std::min(text.find('"', at), text.size());
    const std::string_view part = text.substr(at, quote - at);
    text_ += part;
    if (part.find('\n') != std::string_view::npos)
      row.lines += static_cast<size_t>(std::ranges::count(part, '\n'));
    row.is_in_quotes = quote == text.size();
    const size_t after = std::min(text.find_first_not_of(' ', quote + 1), text.size());
    if (after == text.size() || ends_cell(text[after])) return after;
    text_ += '"';
    const bool is_doubled = !has_stray && text[quote + 1] == '"';
    has_stray = !is_doubled;
    row.has_stray_quote = row.has_stray_quote || has_stray;
    at = quote + (is_doubled ? 2 : 1);
  }
}

CsvRows::Split CsvRows::split(std::string_view text) {
  text_.clear();
  ends_.clear();
  Split row;
  size_t at = 0;
  do {
    at = std::min(text.find_first_not_of(' ', at), text.size());
    if (at < text.size() && text[at] == '"') {
      at = take_quoted(text, at + 1, row);
    } else {
      const size_t begin = at;
      while (at < text.size() && !ends_cell(text[at])) ++at;
      const std::string_view cell = text.substr(begin, at - begin);
      text_ += cell.substr(0, cell.find_last_not_of(' ') + 1);
    }
    ends_.push_back(text_.size());
  } while (at < text.size() && text[at] == separator_ && ++at != 0 && ends_.size() <= kMaxColumns);
  row.has_line_end = at < text.size();
  row.size = at + (text.substr(at).starts_with("\r\n") ? 2 : row.has_line_end ? 1 : 0);

  cells_.clear();
  size_t begin = 0;
  for (const size_t end : ends_) {
    cells_.push_back(without_formula_guard(std::string_view(text_).substr(begin, end - begin)));
    begin = end;
  }
  return row;
}

CsvRows::Split CsvRows::read_row() {
  for (size_t wanted = 4096;; wanted = 2 * input_.size()) {
    input_.want(wanted);
    const Split row = split(input_.window());
    if (cells_.size() > kMaxColumns)
      throw std::runtime_error(fmt::format("it has over {} columns", kMaxColumns));
    if (row.size > kMaxRowBytes)
      throw std::runtime_error(
          fmt::format("it is longer than {} MiB, or a quote is not closed", kMaxRowBytes >> 20));
    if (row.size < input_.size() || input_.is_drained()) return row;
  }
}

bool CsvRows::next() {
  while (true) {
    line_ = next_line_;
    const Split row = read_row();
    if (row.size == 0) return false;
    input_.skip(row.size);
    next_line_ += row.lines + 1;
    if (progress_ && line_ % 4096 == 0) progress_(input_.share_read());
    // Files that were joined repeat their header.
    if (text_.empty() || std::ranges::equal(cells_, header_)) continue;
    if (row.is_in_quotes && row.lines > 1) throw std::runtime_error("a quote is not closed");
    const bool is_narrow = cells_.size() < std::min(header_.size(), last_width_);
    is_cut_short_ = row.is_in_quotes || (!row.has_line_end && (is_narrow || input_.is_cut_short()));
    if (is_cut_short_) return false;
    if (row.has_stray_quote && cells_.size() != header_.size())
      throw std::runtime_error("a name holds quotes that are not doubled, so its end cannot be found");
    last_width_ = cells_.size();
    return true;
  }
}

}  // namespace gputap::formats

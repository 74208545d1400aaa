#include "import/csv_rows.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/words.h"
#include "import/formula_guard.h"

namespace gputap::formats {
namespace {

bool is_name_column(const std::string& column) {
  const std::string key = column_key(column);
  return key == "function" || key == "kernelname" || key == "name" || key == "message";
}

std::string_view first_line(std::string_view text) {
  const size_t end = std::min(text.find_first_of("\r\n"), text.size());
  return text.substr(0, end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
}

}  // namespace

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
    const std::string_view line = first_line(head.substr(at));
    at += line.size();
    if (at == kMaxHeadBytes) return false;
    split(line.substr(0, line.find_first_of("\r\n")));
    ++next_line_;
    header_.assign(cells_.begin(), cells_.end());
    while (!header_.empty() && header_.back().empty()) header_.pop_back();
    if (header_.size() > kMaxColumns || !is_header(header_)) continue;
    input_.skip(at);
    name_column_ = static_cast<size_t>(std::ranges::find_if(header_, is_name_column) - header_.begin());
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

// A name's own quotes can look like the end of its cell. The cells on either side hold no separator, so
// counting those finds it.
std::optional<CsvRows::Split> CsvRows::split_around_name(std::string_view text) {
  const std::string_view line = first_line(text);
  std::string_view name = line.substr(0, line.find_first_of("\r\n"));
  for (size_t column = 0; column + 1 < header_.size(); ++column) {
    const size_t cut = column < name_column_ ? name.find(separator_) : name.rfind(separator_);
    if (cut == std::string_view::npos) return {};
    name = column < name_column_ ? name.substr(cut + 1) : name.substr(0, cut);
  }
  if (name_column_ == header_.size() || name.size() < 2 || !name.starts_with('"') || !name.ends_with('"'))
    return {};
  std::string doubled(line.data(), name.data() + 1);
  for (const char letter : name.substr(1, name.size() - 2)) doubled.append(letter == '"' ? 2 : 1, letter);
  Split row = split(doubled.append(&name.back(), line.data() + line.size()));
  row.size = line.size();
  return row;
}

bool CsvRows::has_surplus_cells() const {
  return cells_.size() > header_.size() && ends_.back() != ends_[header_.size() - 1];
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

CsvRows::Split CsvRows::take_row() {
  Split row = read_row();
  // rocprof quotes no number, so a row that ends in a quote was saved again, and is valid.
  if (row.has_stray_quote || row.is_in_quotes ||
      (has_surplus_cells() && !trimmed(input_.window().substr(0, row.size)).ends_with('"')))
    row = split_around_name(input_.window()).value_or(row);
  const bool runs_on = (row.has_stray_quote && row.lines > 0) || (row.is_in_quotes && row.lines > 1);
  input_.skip(runs_on ? first_line(input_.window()).size() : row.size);
  next_line_ += runs_on ? 1 : row.lines + 1;
  if (runs_on) throw Unreadable("a quote is not closed");
  return row;
}

bool CsvRows::next() {
  while (true) {
    line_ = next_line_;
    const Split row = take_row();
    if (row.size == 0) return false;
    if (progress_ && line_ % 4096 == 0) progress_(input_.share_read());
    // Files that were joined repeat their header.
    if (text_.empty() || std::ranges::equal(cells_, header_)) continue;
    const bool is_narrow = cells_.size() < std::min(header_.size(), last_width_);
    is_cut_short_ = row.is_in_quotes || (!row.has_line_end && (is_narrow || input_.is_cut_short()));
    if (is_cut_short_) return false;
    if (row.has_stray_quote && cells_.size() != header_.size())
      throw Unreadable("a name holds quotes that are not doubled, so its end cannot be found");
    last_width_ = cells_.size();
    return true;
  }
}

}  // namespace gputap::formats

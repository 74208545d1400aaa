#pragma once

#include <functional>
#include <optional>

#include "base/progress.h"
#include "import/input_file.h"
#include "import/rows.h"

namespace gputap::formats {

// CSV as rocprof writes it, which is not always valid, and as spreadsheets save it again.
class CsvRows final : public Rows {
 public:
  static constexpr size_t kMaxRowBytes = size_t{4} << 20;
  static constexpr size_t kMaxColumns = 16384;
  // The header must start within this many rows, and end within this many bytes.
  static constexpr size_t kMaxTitleRows = 64;
  static constexpr size_t kMaxHeadBytes = size_t{256} << 10;

  using HeaderTest = std::function<bool(const std::vector<std::string>&)>;

  // The header is the first row that passes the test, under any separator. It is empty where none does.
  CsvRows(const std::string& path, const HeaderTest& is_header, Progress progress = {});

  bool next() override;
  std::string place() const override { return "line " + std::to_string(line_); }
  bool has_decimal_comma() const override { return separator_ == ';'; }
  bool is_cut_short() const override { return is_cut_short_ || input_.is_cut_short(); }

 private:
  struct Split {
    size_t size = 0;
    size_t lines = 0;
    bool has_line_end = false;
    bool is_in_quotes = false;
    bool has_stray_quote = false;
  };

  bool find_header(const HeaderTest& is_header);
  // Puts the first row of `text` into `cells_`.
  Split split(std::string_view text);
  size_t take_quoted(std::string_view text, size_t at, Split& row);
  std::optional<Split> split_around_name(std::string_view text);
  bool ends_cell(char letter) const { return letter == separator_ || letter == '\n' || letter == '\r'; }
  Split read_row();
  Split take_row();
  bool has_surplus_cells() const;

  InputFile input_;
  Progress progress_;
  char separator_ = ',';
  // The cells' text, and where each ends in it.
  std::string text_;
  std::vector<size_t> ends_;
  // The one column that can hold any text. Past the last where there is none.
  size_t name_column_ = 0;
  size_t line_ = 0;
  size_t next_line_ = 1;
  size_t last_width_ = SIZE_MAX;
  bool is_cut_short_ = false;
};

}  // namespace gputap::formats

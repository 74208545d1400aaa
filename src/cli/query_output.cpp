#include "cli/query_output.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/names.h"
#include "base/text/output/terminal.h"
#include "export/values.h"
#include "tables/sql_columns.h"

namespace gputap::cli {
namespace {

using formats::Sink;
using formats::Statement;

// SQL can make any bytes. `text` holds the valid ones.
formats::Value valid_value(const Statement& statement, size_t column, std::string& text) {
  formats::Value value = statement.value(column);
  if (value.type == GPUTAP_VALUE_TEXT) value.as.text = (text = valid_text(value.as.text)).c_str();
  return value;
}

void print_csv(Statement& statement, const std::vector<std::string>& names, Sink& out) {
  const auto end_of_cell = [&](size_t column) { return column + 1 < names.size() ? ',' : '\n'; };
  for (size_t column = 0; column < names.size(); ++column)
    out << formats::Cell{names[column]} << end_of_cell(column);
  for (std::string text; statement.step();) {
    for (size_t column = 0; column < names.size(); ++column) {
      formats::write_cell(out, valid_value(statement, column, text));
      out << end_of_cell(column);
    }
  }
}

void print_json(Statement& statement, const std::vector<std::string>& names, Sink& out) {
  const char* separator = "\n";
  out << '[';
  for (std::string text; statement.step(); out << '}') {
    out << std::exchange(separator, ",\n");
    for (size_t column = 0; column < names.size(); ++column) {
      out << (column == 0 ? '{' : ',') << formats::JsonString{names[column]} << ':';
      formats::write_json(out, valid_value(statement, column, text));
    }
  }
  out << "\n]\n";
}

// The first rows set the widths, so that a long answer streams.
class ColumnPrinter {
 public:
  ColumnPrinter(const std::vector<std::string>& names, Sink& out)
      : out_(out), widths_(names.size()), is_text_(names.size()) {
    std::vector<std::string>& headings = held_.emplace_back();
    for (const std::string& name : names) headings.push_back(printable(name));
  }

  void print(Statement& statement) {
    for (size_t count = 1; statement.step(); ++count) {
      std::vector<std::string>& row = held_.emplace_back();
      for (size_t column = 0; column < widths_.size(); ++column) row.push_back(cell_of(statement, column));
      if (count % kRowsAtOnce == 0) flush();
    }
    flush();
  }

 private:
  static constexpr size_t kRowsAtOnce = 1000;
  static constexpr size_t kMaxPaddedWidth = 100;

  std::string cell_of(const Statement& statement, size_t column) {
    const formats::Value value = valid_value(statement, column, text_);
    if (value.type == GPUTAP_VALUE_SIGNED) return std::to_string(value.as.signed_number);
    if (value.type == GPUTAP_VALUE_REAL) return fmt::format("{}", value.as.real);
    if (value.type == GPUTAP_VALUE_ABSENT) return "";
    is_text_[column] = true;
    return printable(text_);
  }

  void flush() {
    for (const auto& row : held_) {
      for (size_t column = 0; column < row.size(); ++column)
        widths_[column] = std::max(widths_[column], std::min(row[column].size(), kMaxPaddedWidth));
    }
    for (const auto& row : held_) {
      std::string line;
      for (size_t column = 0; column < row.size(); ++column) {
        line += is_text_[column] ? fmt::format("{:<{}}  ", row[column], widths_[column])
                                 : fmt::format("{:>{}}  ", row[column], widths_[column]);
      }
      out_ << line.erase(line.find_last_not_of(' ') + 1) << '\n';
    }
    held_.clear();
  }

  Sink& out_;
  std::vector<size_t> widths_;
  std::vector<bool> is_text_;
  std::vector<std::vector<std::string>> held_;
  std::string text_;
};

}  // namespace

void print_answer(Statement& statement, const QueryArguments& arguments, Sink& out) {
  std::vector<std::string> names = statement.column_names();
  for (std::string& name : names) name = valid_text(name);
  if (names.empty()) {
    statement.run();
  } else if (arguments.is_csv) {
    print_csv(statement, names, out);
  } else if (arguments.is_json) {
    print_json(statement, tables::distinct_names(names), out);
  } else {
    ColumnPrinter(names, out).print(statement);
  }
}

}  // namespace gputap::cli

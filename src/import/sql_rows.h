#pragma once

#include <fmt/core.h>

#include "base/sqlite/sqlite.h"
#include "import/rows.h"

namespace gputap::formats {

class SqlRows final : public Rows {
 public:
  SqlRows(const Database& database, std::string table, std::string_view query)
      : statement_(database.prepare(query)), table_(std::move(table)) {
    header_ = statement_.column_names();
    cells_.resize(header_.size());
    numbers_.resize(header_.size());
  }
  SqlRows(const Database& database, const std::string& table)
      : SqlRows(database, table, "select * from " + table) {}

  bool next() override {
    ++row_;
    if (!statement_.step()) return false;
    for (size_t column = 0; column < cells_.size(); ++column) {
      const gputap_value_t value = statement_.value(column);
      std::string& number = numbers_[column];
      number = value.type == GPUTAP_VALUE_SIGNED ? std::to_string(value.as.signed_number)
               : value.type == GPUTAP_VALUE_REAL ? fmt::format("{}", value.as.real)
                                                 : "";
      cells_[column] = value.type == GPUTAP_VALUE_TEXT ? std::string_view(value.as.text) : number;
    }
    return true;
  }

  std::string place() const override { return fmt::format("row {} of {}", row_, table_); }

 private:
  Statement statement_;
  std::string table_;
  std::vector<std::string> numbers_;
  size_t row_ = 0;
};

}  // namespace gputap::formats

// One column's values as 64-bit cells, which sort as SQL sorts the values. An absent one is 0.
#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "query/table_scan.h"

namespace gputap::query {

class ColumnCoder {
 public:
  ColumnCoder(const FlatTable& table, size_t column);

  size_t column() const { return column_; }
  bool is_text() const { return type_ == GPUTAP_VALUE_TEXT; }

  // Of the scan's row.
  uint64_t add(TableScan& scan);
  // `value` is text for a column of text, and else a number. Absent where no row can have it.
  std::optional<uint64_t> find(const tables::Value& value) const;
  // Text lasts as long as this.
  tables::Value value(uint64_t cell) const;
  // The cells of text count up as it comes. This gives each one's place in the order.
  std::span<const uint32_t> ranks();

 private:
  uint64_t cell_of_integer(uint64_t bits) const;

  size_t column_;
  gputap_value_type_t type_;
  bool may_be_absent_ = true;
  // Two strings of a trace can read the same, as the symbols of one constructor do.
  boost::unordered_flat_map<uint64_t, uint32_t> cells_by_key_;
  std::map<std::string, uint32_t, std::less<>> cells_{{"", 0}};
  std::vector<const char*> texts_{""};
  std::vector<uint32_t> ranks_;
};

}  // namespace gputap::query

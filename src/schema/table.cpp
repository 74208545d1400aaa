#include "schema/table.h"

namespace gputap {

Column& detail::add_column(Table& table, std::string_view& names, Column column) {
  column.name = names.substr(0, names.find(", "));
  names.remove_prefix(std::min(names.size(), column.name.size() + 2));
  return table.columns.emplace_back(column);
}

std::span<const Table> stored_tables() {
  static const std::vector<Table> tables = [] {
    std::vector<Table> all;
    const auto add = [&]<class Record>(std::type_identity<Record> /*type*/) {
      all.push_back(describe_table<Record>());
      return false;
    };
    Metadata::any(add);
    Events::any(add);
    return all;
  }();
  return tables;
}

}  // namespace gputap

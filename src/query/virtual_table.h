// One plain table as a module of SQLite's.
#pragma once

#include <deque>
#include <string>

#include "base/sqlite/sqlite.h"
#include "query/table_cursor.h"

namespace gputap::query {

class VirtualTable {
 public:
  VirtualTable(Source& source, const FlatTable& table) : source_(source), table_(table) {}

  const FlatTable& table() const { return table_; }
  // It is also a table of its own, which stays where the other is dropped.
  std::string module_name() const { return "gputap_" + table_.name; }

  // This must outlive the database.
  void create_in(const formats::Database& database);
  // Call it between statements.
  void forget_plans() { uses_.clear(); }

 private:
  struct Module;

  // The model's are hidden from `*`.
  std::string declare_columns() const;

  Source& source_;
  const FlatTable& table_;
  // By the number that xBestIndex gave.
  std::deque<TableUse> uses_;
};

}  // namespace gputap::query

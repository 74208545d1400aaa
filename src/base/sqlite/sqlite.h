// SQLite's handles, with errors as exceptions.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gputap/plugin.h"

struct sqlite3;
struct sqlite3_stmt;

namespace gputap::formats {

class Statement {
 public:
  explicit Statement(sqlite3_stmt* statement);

  explicit operator bool() const { return statement_ != nullptr; }

  // Parameters and columns count from 0. Text must last until `run`.
  void bind(size_t parameter, const gputap_value_t& value);
  // For a statement that gives no rows. It can then run again.
  void run();
  // Whether there is another row.
  bool step();

  std::vector<std::string> column_names() const;
  // Empty for what is no table's column.
  std::string declared_type(size_t column) const;
  gputap_value_t value(size_t column) const;

 private:
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

class Database {
 public:
  // With an empty path, one that goes away when it is closed.
  static Database create(const std::string& path);
  // Somebody else's file. Its views cannot call out, recurse, or take more steps than its size explains.
  static Database inspect(const std::string& path);

  // Takes the first statement off `sql`. It is false where only blanks and comments were left.
  Statement prepare_next(std::string_view& sql) const;
  Statement prepare(std::string_view sql) const { return prepare_next(sql); }
  // The values are to be bound, row after row.
  Statement inserter(std::string_view table, size_t columns, size_t rows = 1) const;
  void execute(std::string_view sql) const;
  bool has_table(const std::string& name) const;
  sqlite3* handle() const { return database_.get(); }

 private:
  Database(const std::string& path, int flags);

  std::unique_ptr<int64_t> steps_left_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
};

}  // namespace gputap::formats

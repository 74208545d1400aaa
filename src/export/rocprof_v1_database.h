// rocprof's BASE.db, with the tables KERN, HIP, HSA and COPY.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/sqlite/sqlite.h"

namespace gputap::formats {

class RocprofV1Database {
 public:
  using Field = std::variant<std::monostate, uint64_t, double, std::string_view>;
  // The first row of a table names its columns.
  using Row = std::vector<std::pair<std::string_view, Field>>;

  explicit RocprofV1Database(const std::string& path);

  void add(const std::string& table, const Row& row);
  void finish();

 private:
  Database database_;
  std::map<std::string, Statement> inserters_;
};

}  // namespace gputap::formats

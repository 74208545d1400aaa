#include "export/rocprof_v1_database.h"

#include <fmt/core.h>

#include "base/overloaded.h"
#include "export/event_stream.h"

namespace gputap::formats {

RocprofV1Database::RocprofV1Database(const std::string& path) : database_(Database::create(path)) {
  database_.execute("begin");
}

void RocprofV1Database::add(const std::string& table, const Row& row) {
  if (!inserters_.contains(table)) {
    std::string columns;
    for (const auto& [name, field] : row) {
      columns += ", \"";
      for (const char letter : name) columns.append(letter == '"' ? 2 : 1, letter);
      columns += std::holds_alternative<uint64_t>(field)           ? "\" INTEGER"
                 : std::holds_alternative<std::string_view>(field) ? "\" TEXT"
                                                                   : "\" REAL";
    }
    database_.execute(fmt::format("CREATE TABLE {} ({})", table, columns.substr(2)));
    inserters_.emplace(table, database_.inserter(table, row.size()));
  }
  Statement& inserter = inserters_.at(table);
  // Reserved, so that each text stays where it was bound.
  std::vector<std::string> texts;
  texts.reserve(row.size());
  for (size_t at = 0; at < row.size(); ++at) {
    inserter.bind(
        at,
        std::visit(Overloaded{[](std::monostate) { return Value{}; },
                              [](uint64_t number) {
                                return Value{GPUTAP_VALUE_UNSIGNED, {.unsigned_number = number}};
                              },
                              [](double number) {
                                return Value{GPUTAP_VALUE_REAL, {.real = number}};
                              },
                              [&](std::string_view text) {
                                return Value{GPUTAP_VALUE_TEXT, {.text = texts.emplace_back(text).c_str()}};
                              }},
                   row[at].second));
  }
  inserter.run();
}

void RocprofV1Database::finish() {
  inserters_.clear();
  database_.execute("commit");
}

}  // namespace gputap::formats

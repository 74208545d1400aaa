// The plain tables in SQLite.

#include "base/sqlite/sqlite.h"

#include <fmt/core.h>

#include "export/export.h"
#include "tables/sql_columns.h"

namespace gputap::formats {
namespace {

// Gives the statement that inserts a row.
Statement make_table(const Database& database, const FlatTable& table) {
  database.execute(fmt::format("create table {} ({})", table.name, tables::declare_columns(table)));
  return database.inserter(table.name, table.columns.size());
}

void fill(const Database& database, EventStream& events) {
  database.execute("begin");
  std::vector<Statement> inserters;
  for (const FlatTable& table : flat_tables()) inserters.push_back(make_table(database, table));
  events.for_each_row([&](const FlatRow& row) {
    Statement& inserter = inserters[row.table.index];
    for (size_t index = 0; index < row.table.columns.size(); ++index)
      inserter.bind(index, row.value(row.table.columns[index], events.texts()));
    inserter.run();
  });
  database.execute("commit");
}

}  // namespace

void write_sqlite(Export& job) {
  const std::string path = job.out.reserve();
  try {
    fill(Database::create(path), job.events);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(std::string("cannot write the database: ") + error.what());
  }
}

}  // namespace gputap::formats

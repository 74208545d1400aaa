#include "export/sql_tables.h"

#include <fmt/core.h>

#include <algorithm>

#include "export/export.h"

namespace gputap::formats {
namespace {

struct Inserter {
  std::vector<const FlatColumn*> columns;
  std::optional<Statement> statement;
};

std::string_view sql_type(gputap_value_type_t type) {
  return type == GPUTAP_VALUE_TEXT ? "text" : type == GPUTAP_VALUE_REAL ? "real" : "integer";
}

Inserter make_table(const Database& database, const FlatTable& table, const ColumnChoice& is_chosen) {
  Inserter inserter;
  std::string declared;
  std::string named;
  std::string marks;
  for (const FlatColumn& column : table.columns) {
    declared += fmt::format(", \"{}\" {}", column.name, sql_type(column.type));
    if (!is_chosen(table, column)) continue;
    inserter.columns.push_back(&column);
    named += fmt::format(", \"{}\"", column.name);
    marks += ", ?";
  }
  database.execute(fmt::format("create table {} ({})", table.name, declared.substr(2)));
  if (!named.empty()) {
    inserter.statement = database.prepare(
        fmt::format("insert into {} ({}) values ({})", table.name, named.substr(2), marks.substr(2)));
  }
  return inserter;
}

}  // namespace

void load_sql_tables(const Database& database, EventStream& events, const ColumnChoice& is_chosen) {
  database.execute("begin");
  std::vector<Inserter> inserters;
  bool needs_events = false;
  for (const FlatTable& table : flat_tables()) {
    const Inserter& inserter = inserters.emplace_back(make_table(database, table, is_chosen));
    needs_events = needs_events || (inserter.statement && table.holds_events);
  }
  const auto insert = [&](const FlatRow& row) {
    auto& [columns, statement] = inserters[row.table.index];
    if (!statement) return;
    for (size_t index = 0; index < columns.size(); ++index)
      statement->bind(index, row.value(*columns[index], events.texts()));
    statement->run();
  };
  needs_events ? events.for_each_row(insert) : tables::for_each_description(events.trace(), insert);
  database.execute("commit");
}

ColumnChoice columns_mentioned_in(std::string sql) {
  std::erase_if(sql, [](unsigned char letter) { return std::isspace(letter) != 0; });
  std::ranges::transform(sql, sql.begin(), [](unsigned char letter) { return std::tolower(letter); });
  for (size_t at = 0; (at = sql.find("(*)", at)) != std::string::npos;) sql[at + 1] = '1';
  return [sql](const FlatTable& table, const FlatColumn& column) {
    const auto mentions = [&](std::string_view word) { return sql.find(word) != std::string::npos; };
    // The first column is there for the rows to be counted.
    return mentions(table.name) &&
           (&column == table.columns.data() || mentions(column.name) || mentions("*") || mentions("natural"));
  };
}

void write_sqlite(Export& job) {
  const std::string path = job.out.reserve();
  try {
    load_sql_tables(Database::create(path), job.events,
                    [](const FlatTable&, const FlatColumn&) { return true; });
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(std::string("cannot write the database: ") + error.what());
  }
}

}  // namespace gputap::formats

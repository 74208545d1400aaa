#include "query/session.h"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <cctype>

#include "base/words.h"
#include "tables/sql_columns.h"

namespace gputap::query {
namespace {

// Where it first stands as a word, in any case.
size_t find_name(std::string_view sql, std::string_view name) {
  const auto is_in_word = [&](size_t at) {
    return at < sql.size() && (std::isalnum(static_cast<unsigned char>(sql[at])) != 0 || sql[at] == '_');
  };
  for (size_t at = 0; at + name.size() <= sql.size(); ++at) {
    if (strncasecmp(&sql[at], name.data(), name.size()) == 0 && !is_in_word(at - 1) &&
        !is_in_word(at + name.size()))
      return at;
  }
  return std::string_view::npos;
}

}  // namespace

Session::Session(const trace::Trace& trace, std::string step_range, trace::Progress progress)
    : source_(trace, std::move(step_range), std::move(progress)) {
  create_tables();
}

Session::Session(const model::Model& model, trace::Progress progress) : source_(model, std::move(progress)) {
  create_tables();
}

void Session::create_tables() {
  database_.execute("begin");
  for (const FlatTable& table : flat_tables()) {
    tables_.emplace_back(source_, table).create_in(database_);
    still_virtual_.push_back(&tables_.back());
  }
  database_.execute("commit");
}

formats::Statement Session::prepare_next(std::string_view& sql) {
  for (;;) {
    for (VirtualTable& table : tables_) table.forget_plans();
    try {
      return database_.prepare_next(sql);
    } catch (const std::runtime_error& error) {
      // SQLite refuses to change or index a virtual table before it asks any hook, and with no code of its
      // own.
      const bool needs_copy =
          contains(error.what(), "virtual table") || contains(error.what(), "may not be modified");
      if (!needs_copy || !copy_first_table_in(sql)) throw;
    }
  }
}

// The copy has those of the model's columns that the SQL names.
bool Session::copy_first_table_in(std::string_view sql) {
  const auto place_of = [&](const VirtualTable* each) { return find_name(sql, each->table().name); };
  const auto first = std::ranges::min_element(still_virtual_, {}, place_of);
  if (first == still_virtual_.end() || place_of(*first) == std::string_view::npos) return false;
  const FlatTable& table = (*first)->table();
  std::string declared = tables::declare_columns(table);
  std::string selected = "*";
  for (const ModelColumn& column : model_columns_of(table)) {
    if (find_name(sql, column.name) == std::string_view::npos) continue;
    declared += ", " + tables::declare_column(column.name, column.type);
    selected += fmt::format(", \"{}\"", column.name);
  }
  database_.execute(
      fmt::format("drop table main.{0}; create table {0} ({1}); insert into main.{0} select {2} from {3}",
                  table.name, declared, selected, (*first)->module_name()));
  still_virtual_.erase(first);
  return true;
}

}  // namespace gputap::query

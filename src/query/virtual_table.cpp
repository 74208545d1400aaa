#include "query/virtual_table.h"

#include <fmt/core.h>
#include <sqlite3.h>

#include <exception>

#include "tables/sql_columns.h"

namespace gputap::query {

struct VirtualTable::Module {
  struct Connection : sqlite3_vtab {
    VirtualTable& owner;
  };

  struct Cursor : sqlite3_vtab_cursor {
    TableCursor rows;
  };

  static VirtualTable& owner_of(sqlite3_vtab* table) { return static_cast<Connection*>(table)->owner; }
  static TableCursor& rows_of(sqlite3_vtab_cursor* cursor) { return static_cast<Cursor*>(cursor)->rows; }

  // No exception may pass through SQLite.
  static int guarded(char*& message, const auto& work) {
    try {
      work();
      return SQLITE_OK;
    } catch (const std::exception& error) {
      sqlite3_free(message);
      message = sqlite3_mprintf("%s", error.what());
      return SQLITE_ERROR;
    }
  }

  static int connect(sqlite3* database, void* owner, int /*count*/, const char* const* /*arguments*/,
                     sqlite3_vtab** table, char** message) {
    return guarded(*message, [&] {
      VirtualTable& self = *static_cast<VirtualTable*>(owner);
      const std::string declaration = fmt::format("create table x ({})", self.declare_columns());
      if (sqlite3_declare_vtab(database, declaration.c_str()) != SQLITE_OK)
        throw std::runtime_error(sqlite3_errmsg(database));
      *table = new Connection{{}, self};
    });
  }

  static int disconnect(sqlite3_vtab* table) {
    delete static_cast<Connection*>(table);
    return SQLITE_OK;
  }

  static int best_index(sqlite3_vtab* table, sqlite3_index_info* info) {
    return guarded(table->zErrMsg, [&] {
      VirtualTable& self = owner_of(table);
      // From 2^63 on, SQL takes a time for negative.
      const bool are_times_ordered = self.source_.trace().axis().end_ns <= INT64_MAX;
      info->idxNum = static_cast<int>(self.uses_.size());
      self.uses_.emplace_back().plan = make_plan(self.table_, are_times_ordered, *info);
    });
  }

  static int open(sqlite3_vtab* table, sqlite3_vtab_cursor** cursor) {
    return guarded(table->zErrMsg, [&] {
      *cursor = new Cursor{{}, {owner_of(table).source_, owner_of(table).table_}};
    });
  }

  static int close(sqlite3_vtab_cursor* cursor) {
    delete static_cast<Cursor*>(cursor);
    return SQLITE_OK;
  }

  static int filter(sqlite3_vtab_cursor* cursor, int plan, const char* /*name*/, int count,
                    sqlite3_value** arguments) {
    return guarded(cursor->pVtab->zErrMsg, [&] {
      rows_of(cursor).start(owner_of(cursor->pVtab).uses_.at(static_cast<size_t>(plan)),
                            {arguments, static_cast<size_t>(count)});
    });
  }

  static int next(sqlite3_vtab_cursor* cursor) {
    return guarded(cursor->pVtab->zErrMsg, [&] { rows_of(cursor).next(); });
  }

  static int is_at_end(sqlite3_vtab_cursor* cursor) { return rows_of(cursor).is_at_end() ? 1 : 0; }

  static void give(const tables::Value& value, bool is_text_kept, sqlite3_context* result) {
    if (value.type == GPUTAP_VALUE_TEXT) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's own macro
      sqlite3_result_text(result, value.as.text, -1, is_text_kept ? SQLITE_STATIC : SQLITE_TRANSIENT);
    } else if (value.type == GPUTAP_VALUE_REAL) {
      // A stored table gives -0 back as 0.
      sqlite3_result_double(result, value.as.real + 0.0);
    } else if (value.type != GPUTAP_VALUE_ABSENT) {
      sqlite3_result_int64(result, value.as.signed_number);
    }
  }

  static int column(sqlite3_vtab_cursor* cursor, sqlite3_context* result, int number) {
    return guarded(cursor->pVtab->zErrMsg, [&] {
      TableCursor& rows = rows_of(cursor);
      give(rows.value(static_cast<size_t>(number)), rows.is_text_kept(), result);
    });
  }

  static int rowid(sqlite3_vtab_cursor* cursor, sqlite3_int64* number) {
    return guarded(cursor->pVtab->zErrMsg, [&] { *number = rows_of(cursor).value(kRowid).as.signed_number; });
  }
};

std::string VirtualTable::declare_columns() const {
  std::string columns = tables::declare_columns(table_);
  for (const ModelColumn& column : model_columns_of(table_))
    columns += fmt::format(", {} hidden", tables::declare_column(column.name, column.type));
  return columns;
}

void VirtualTable::create_in(const formats::Database& database) {
  static constexpr sqlite3_module kModule{.xCreate = Module::connect,
                                          .xConnect = Module::connect,
                                          .xBestIndex = Module::best_index,
                                          .xDisconnect = Module::disconnect,
                                          .xDestroy = Module::disconnect,
                                          .xOpen = Module::open,
                                          .xClose = Module::close,
                                          .xFilter = Module::filter,
                                          .xNext = Module::next,
                                          .xEof = Module::is_at_end,
                                          .xColumn = Module::column,
                                          .xRowid = Module::rowid};
  sqlite3_create_module(database.handle(), module_name().c_str(), &kModule, this);
  // The arguments are only there for sqlite_schema to show.
  database.execute(
      fmt::format("create virtual table {} using {}({})", table_.name, module_name(), declare_columns()));
}

}  // namespace gputap::query

// The plain tables in SQLite.
#pragma once

#include <functional>

#include "base/sqlite/sqlite.h"
#include "export/event_stream.h"

namespace gputap::formats {

using ColumnChoice = std::function<bool(const FlatTable&, const FlatColumn&)>;

// Makes every table, and fills the chosen columns. A table with none stays empty.
void load_sql_tables(const Database& database, EventStream& events, const ColumnChoice& is_chosen);

// All that the SQL could read, and some more. Most of the time goes to loading, and most of that to names.
ColumnChoice columns_mentioned_in(std::string sql);

}  // namespace gputap::formats

// Reads back the plain tables that gputap itself exports.
#pragma once

#include <array>
#include <span>
#include <string>

#include "import/rows.h"
#include "import/trace_builder.h"
#include "schema/flat_tables.h"

namespace gputap::formats {

// The widest table whose columns are all there, apart from derived ones. Else null.
const FlatTable* own_table_with(std::span<const std::string> header);
const FlatTable* own_table_named(std::string_view name);

// Sets the field behind a column of `record`. A column that is derived from others sets nothing.
void set_own_field(const FlatColumn& column, std::string_view text, std::byte* record, TraceBuilder& trace);
void add_own_record(const FlatTable& table, const std::byte* record, TraceBuilder& trace);
// Room for any record.
using OwnRecord = std::array<std::byte, 256>;

void import_own_table(const FlatTable& table, Rows& rows, TraceBuilder& trace);

}  // namespace gputap::formats

// A record type seen as a table, so that encoders and exporters need no code for each type.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "schema/records.h"

namespace gputap {

// Stored in the file.
enum class ColumnType : uint8_t {
  kUnsigned = 0,
  kSigned = 1,
  kMaybe = 2,
  kTime = 3,
  kText = 4,
  kEnum = 5,
  kReal = 6
};

struct Column {
  std::string_view name;
  ColumnType type{};
  size_t offset = 0;
  size_t size = 0;
  EnumNames names;
};

struct Table {
  std::string_view name;
  size_t row_size = 0;
  std::vector<Column> columns;
};

namespace detail {

template <class Field>
constexpr ColumnType column_type() {
  if (std::is_same_v<Field, Time>) return ColumnType::kTime;
  if (std::is_same_v<Field, StringId>) return ColumnType::kText;
  if (std::is_enum_v<Field>) return ColumnType::kEnum;
  if (std::is_floating_point_v<Field>) return ColumnType::kReal;
  if (std::is_class_v<Field>) return ColumnType::kMaybe;
  return std::is_signed_v<Field> ? ColumnType::kSigned : ColumnType::kUnsigned;
}

// Takes its name off `names`.
Column& add_column(Table& table, std::string_view& names, Column column);

struct AnyField {
  template <class Field>
  operator Field() const;  // NOLINT(google-explicit-constructor)
};

template <class Record, size_t... kIndex>
constexpr bool has_more_fields_than(std::index_sequence<kIndex...> /*listed*/) {
  return requires { Record{(void(kIndex), AnyField{})..., AnyField{}}; };
}

}  // namespace detail

template <class Record>
Table describe_table() {
  constexpr size_t kListed = 1 + std::count(Record::kColumnNames.begin(), Record::kColumnNames.end(), ',');
  static_assert(!detail::has_more_fields_than<Record>(std::make_index_sequence<kListed>{}),
                "GPUTAP_RECORD must list every field");
  Table result{Record::kTable, sizeof(Record), {}};
  std::string_view names = Record::kColumnNames;
  Record record;
  for_each_field(record, [&]<class Field>(Field& field) {
    const auto offset = reinterpret_cast<std::byte*>(&field) - reinterpret_cast<std::byte*>(&record);
    Column& column = detail::add_column(
        result, names, {{}, detail::column_type<Field>(), static_cast<size_t>(offset), sizeof(Field)});
    if constexpr (std::is_enum_v<Field>) column.names = names_of(field);
  });
  return result;
}

// Those of Metadata, and then those of Events.
std::span<const Table> stored_tables();

template <class Record>
constexpr size_t table_number() {
  if constexpr (Events::kContains<Record>) {
    return Metadata::kSize + Events::index_of<Record>();
  } else {
    return Metadata::index_of<Record>();
  }
}

template <class Record>
const Table& table_of() {
  return stored_tables()[table_number<Record>()];
}

}  // namespace gputap

// A record type seen as a table, so that encoders and exporters need no code for each type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <vector>

#include "schema/field.h"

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
  if (std::is_same_v<Field, Text>) return ColumnType::kText;
  if (std::is_enum_v<Field>) return ColumnType::kEnum;
  if (std::is_floating_point_v<Field>) return ColumnType::kReal;
  if (std::is_class_v<Field>) return ColumnType::kMaybe;
  return std::is_signed_v<Field> ? ColumnType::kSigned : ColumnType::kUnsigned;
}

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
const Table& table_of() {
  constexpr size_t kListed = std::tuple_size_v<decltype(Record{}.fields())>;
  static_assert(!detail::has_more_fields_than<Record>(std::make_index_sequence<kListed>{}),
                "GPUTAP_RECORD must list every field");
  static const Table table = [] {
    Table result{Record::kTable, sizeof(Record), {}};
    std::string_view names = Record::kColumnNames;
    Record record;
    for_each_field(record, [&]<class Field>(Field& field) {
      const size_t comma = names.find(", ");
      const auto offset = reinterpret_cast<std::byte*>(&field) - reinterpret_cast<std::byte*>(&record);
      result.columns.push_back(
          {names.substr(0, comma), detail::column_type<Field>(), static_cast<size_t>(offset), sizeof(Field)});
      if constexpr (std::is_enum_v<Field>) result.columns.back().names = names_of(field);
      if (comma != std::string_view::npos) names.remove_prefix(comma + 2);
    });
    return result;
  }();
  return table;
}

}  // namespace gputap

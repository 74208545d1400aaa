// A record as a row of its plain table.
#pragma once

#include <cstddef>
#include <cstring>
#include <functional>
#include <span>

#include "schema/flat_tables.h"
#include "tables/texts.h"
#include "trace/join.h"

namespace gputap::tables {

using Value = gputap_value_t;

inline Value number(uint64_t value) { return {GPUTAP_VALUE_UNSIGNED, {.unsigned_number = value}}; }
// Empty text is absent.
inline Value words(const char* text) {
  return *text != '\0' ? Value{GPUTAP_VALUE_TEXT, {.text = text}} : Value{};
}

struct FlatRow {
  // Text lasts as that of `texts` does.
  Value value(const FlatColumn& column, Texts& texts) const;
  // As it is stored.
  uint64_t bits_of(const Column& field) const {
    const auto load = [&](auto bits) {
      std::memcpy(&bits, record + field.offset, sizeof bits);
      return uint64_t{bits};
    };
    return field.size == 8 ? load(uint64_t{}) : field.size == 4 ? load(uint32_t{}) : load(uint8_t{});
  }

  const FlatTable& table;
  const std::byte* record;
};

// Its records, one after the other. None for a table of events.
std::span<const std::byte> metadata_rows(const trace::Trace& trace, const FlatTable& table);

using RowVisitor = std::function<void(const FlatRow&)>;
// The rows of all the metadata.
void for_each_description(const trace::Trace& trace, const RowVisitor& visit);

// Some formats do not say which thread launched a kernel. Its call does.
void find_thread(Dispatch& kernel, trace::Join<Call>& calls);

}  // namespace gputap::tables

// What ordering and joining need of each table of events, so that neither is compiled for each.
#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>

#include "schema/records.h"
#include "schema/table.h"

namespace gputap::trace {

// A record type's place in Events.
using TableId = uint8_t;

template <class Record>
inline constexpr auto kTableId = static_cast<TableId>(Events::index_of<Record>());

// Earlier first, and what encloses before what it encloses. A dispatch's counters come just before it.
struct Order {
  auto operator<=>(const Order&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm

  uint64_t begin = 0;
  uint64_t inverted_end = 0;
  uint32_t process = 0;
  uint64_t dispatch = 0;
  // Of its table: the likelier parent first.
  uint32_t rank = 0;
  uint32_t thread = 0;
  uint64_t correlation = 0;
};

// Ids are unique within one process and back end. 0 is absent.
struct JoinKey {
  auto operator<=>(const JoinKey&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
  bool has_owner_of(const JoinKey& other) const {
    return process == other.process && backend == other.backend;
  }

  uint32_t process = 0;
  Backend backend{};
  uint64_t id = 0;
};

// The key of the call that made it.
JoinKey call_key(const auto& record) { return {record.process, record.backend, record.correlation}; }

// The key of a dispatch that has this id, which may be 0.
JoinKey dispatch_key(const auto& record, uint64_t id) { return {record.process, record.backend, id + 1}; }

// These can be found by a key: a dispatch by its id, and the others by their correlation.
template <class Record>
concept Joinable = TypeList<Call, Dispatch, EventRecord, Collective>::kContains<Record>;

struct EventTable {
  const Table* stored = nullptr;
  Order (*order)(const std::byte* row) = nullptr;
  // Null unless it is Joinable.
  JoinKey (*key)(const std::byte* row) = nullptr;
};

const EventTable& event_table(TableId table);

template <class Record>
const Record& row_as(const std::byte* row) {
  return *reinterpret_cast<const Record*>(row);
}

}  // namespace gputap::trace

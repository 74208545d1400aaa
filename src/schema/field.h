// The types that a record's fields may have. In all of them, zero bits mean "absent" or "zero", so a
// column that an older file lacks reads as a default field.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

namespace gputap {

// An instant: clock ticks in shared memory, CLOCK_BOOTTIME nanoseconds from the recorder on. 0 is absent.
struct Time {
  uint64_t value = 0;

  explicit operator bool() const { return value != 0; }
  bool operator==(const Time&) const = default;
};

// A string, by its number in the writing thread's table or the file's. 0 is absent.
struct StringId {
  uint32_t id = 0;

  explicit operator bool() const { return id != 0; }
  bool operator==(const StringId&) const = default;
};

// A number that may be unavailable, stored as its value plus one.
template <std::unsigned_integral T>
class Maybe {
 public:
  Maybe() = default;
  Maybe(T value) : stored_(value + 1) {}  // NOLINT(google-explicit-constructor): reads as std::optional does

  explicit operator bool() const { return stored_ != 0; }
  T operator*() const { return stored_ - 1; }
  T value_or(T absent) const { return stored_ != 0 ? stored_ - 1 : absent; }
  bool operator==(const Maybe&) const = default;

 private:
  T stored_ = 0;
};

using Maybe32 = Maybe<uint32_t>;
using Maybe64 = Maybe<uint64_t>;

using EnumNames = std::span<const std::string_view>;

// A newer file may hold values that this build has no name for.
inline std::string_view name_at(EnumNames names, size_t value) {
  return value < names.size() ? names[value] : "unknown";
}

template <class Enum>
std::string_view name_of(Enum value) {
  return name_at(names_of(value), static_cast<size_t>(value));
}

// Names a record's table and lists its fields, which become its columns in this order. A tuple of them would
// add a fifth to the whole build.
#define GPUTAP_RECORD(table, ...)                                \
  static constexpr std::string_view kTable = table;              \
  static constexpr std::string_view kColumnNames = #__VA_ARGS__; \
  [[gnu::always_inline]] void with_fields(auto&& use) { use(__VA_ARGS__); }

template <class Record, class Visitor>
[[gnu::always_inline]] inline void for_each_field(Record& record, Visitor&& visit) {
  record.with_fields([&](auto&... field) __attribute__((always_inline)) { (visit(field), ...); });
}

// Copying a struct that was just put together stalls the processor, because its wide loads must wait for the
// narrow stores. This lets the fields go straight from registers. `to` need not be aligned.
template <class Record>
[[gnu::always_inline]] inline void store_fields(Record record, void* to) {
  const auto* start = reinterpret_cast<const std::byte*>(&record);
  for_each_field(record, [&](const auto& field) {
    const auto offset = reinterpret_cast<const std::byte*>(&field) - start;
    std::memcpy(static_cast<std::byte*>(to) + offset, &field, sizeof field);
  });
}

template <class... Types>
struct TypeList {
  template <template <class> class Holder>
  using TupleOf = std::tuple<Holder<Types>...>;

  template <template <class...> class Holder>
  using In = Holder<Types...>;

  static constexpr size_t kSize = sizeof...(Types);

  template <class T>
  static constexpr bool kContains = (std::same_as<T, Types> || ...);

  template <class T>
  static constexpr size_t index_of() {
    static_assert(kContains<T>);
    size_t index = 0;
    (void)((std::same_as<T, Types> || (++index, false)) || ...);
    return index;
  }

  // Calls `visit(std::type_identity<T>{})` for each type until one call returns true.
  template <class Visitor>
  static bool any(Visitor&& visit) {
    return (visit(std::type_identity<Types>{}) || ...);
  }
};

}  // namespace gputap

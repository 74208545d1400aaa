// Rows as Arrow lays them out, a batch at a time.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gputap::arrow {

inline constexpr size_t kBatchRows = size_t{1} << 15;
// A batch ends early once it holds this much text.
inline constexpr size_t kBatchTextBytes = size_t{32} << 20;
// Columns are filled by so many rows at once, which share a word of the bitmap.
inline constexpr size_t kGroupRows = 64;

struct Field {
  // Of two that one column has, the later can hold both.
  enum class Type : uint8_t { kInteger, kReal, kText, kDictionary };

  std::string name;
  Type type{};
};

struct TextList {
  // Gives its index.
  int64_t add(std::string_view text) {
    ends.push_back(std::ssize(bytes += text));
    return std::ssize(ends) - 2;
  }

  std::vector<int64_t> ends{0};
  std::string bytes;
};

struct ColumnData {
  explicit ColumnData(Field::Type column_type);

  // Adds `count` rows, of which `value(row)` gives a number's bits or an index into `texts`. Only the last
  // group may be short. A column of kText has a text for each row, also for an absent one.
  void add_group(size_t count, auto&& value) {
    type == Field::Type::kDictionary ? fill(indexes.get(), count, value) : fill(numbers.get(), count, value);
  }

  template <class Number>
  void fill(Number* values, size_t count, auto& value) {
    uint64_t present = 0;
    values += rows;
    for (size_t row = 0; row < count; ++row) {
      const std::optional<int64_t> each = value(row);
      values[row] = static_cast<Number>(each.value_or(0));
      present |= uint64_t{each.has_value()} << row;
    }
    validity.push_back(present);
    nulls += count - static_cast<size_t>(std::popcount(present));
    rows += count;
  }

  Field::Type type;
  size_t rows = 0;
  size_t nulls = 0;
  std::vector<uint64_t> validity;
  // NOLINTBEGIN(modernize-avoid-c-arrays): vectors would fill them first
  std::unique_ptr<int64_t[]> numbers;
  std::unique_ptr<int32_t[]> indexes;
  // NOLINTEND(modernize-avoid-c-arrays)
  TextList texts;
};

using Batch = std::vector<ColumnData>;

// For one thread at a time.
class BatchReader {
 public:
  BatchReader() = default;
  BatchReader(const BatchReader&) = delete;
  BatchReader& operator=(const BatchReader&) = delete;
  virtual ~BatchReader() = default;

  // At least one.
  virtual const std::vector<Field>& fields() const = 0;
  // Into a column for each field. No rows mean the end.
  virtual void read(Batch& batch) = 0;
};

}  // namespace gputap::arrow

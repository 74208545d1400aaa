#include <fmt/core.h>

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstring>
#include <stdexcept>

#include "arrow/rows.h"
#include "base/words.h"
#include "query/table_scan.h"

namespace gputap::arrow {
namespace {

struct ChosenColumns {
  void add(size_t number, std::string_view name) {
    if (used[number]) return;
    const gputap_value_type_t type = query::type_of(*table, number);
    used.set(number);
    numbers.push_back(number);
    fields.push_back({std::string(name), type == GPUTAP_VALUE_TEXT   ? Field::Type::kDictionary
                                         : type == GPUTAP_VALUE_REAL ? Field::Type::kReal
                                                                     : Field::Type::kInteger});
  }

  void add_named(std::string_view name) {
    std::string known;
    for (size_t number = 0; number < table->columns.size() + query::model_columns_of(*table).size();
         ++number) {
      const bool is_plain = number < table->columns.size();
      const std::string_view each =
          is_plain ? table->columns[number].name : query::model_column(*table, number).name;
      if (name == each || (name == "*" && is_plain)) add(number, each);
      if (name == each) return;
      known.append(known.empty() ? "" : ", ") += each;
    }
    if (name != "*")
      throw std::runtime_error(fmt::format("{} has no column {}. It has {}", table->name, name, known));
  }

  const FlatTable* table = nullptr;
  query::ColumnSet used;
  std::vector<size_t> numbers;
  std::vector<Field> fields;
};

class TableReader final : public BatchReader {
 public:
  TableReader(std::shared_ptr<const OpenedRun> run, ChosenColumns chosen)
      : run_(std::move(run)),
        chosen_(std::move(chosen)),
        table_(*chosen_.table),
        source_(run_->trace, run_->step_range, {}),
        memos_(chosen_.numbers.size()) {}

  const std::vector<Field>& fields() const override { return chosen_.fields; }

  void read(Batch& batch) override {
    // A consumer may want only the schema, and the model takes a pass to make.
    if (!scan_) scan_.emplace(source_, table_, chosen_.used, query::TimeBounds());
    for (Memo& memo : memos_) memo.clear();
    for (text_bytes_ = 0; !is_at_end_ && batch[0].rows < kBatchRows && text_bytes_ < kBatchTextBytes;) {
      const size_t count = take_group();
      is_at_end_ = count < kGroupRows;
      for (size_t column = 0; column < batch.size(); ++column) convert(column, count, batch[column]);
    }
  }

 private:
  // What became of the bits that a row stores.
  using Memo = boost::unordered_flat_map<uint64_t, std::optional<int64_t>>;

  size_t take_group() {
    size_t count = 0;
    for (; count < kGroupRows && scan_->next(); ++count) {
      const std::span<const std::byte> row = scan_->row();
      row_words_ = (row.size() + sizeof(uint64_t) - 1) / sizeof(uint64_t);
      group_.resize(kGroupRows * row_words_);
      std::memcpy(&group_[count * row_words_], row.data(), row.size());
    }
    return count;
  }

  const std::byte* row_at(size_t row) const {
    return reinterpret_cast<const std::byte*>(&group_[row * row_words_]);
  }

  std::optional<int64_t> stored(const tables::Value& value, ColumnData& data) {
    if (value.type == GPUTAP_VALUE_ABSENT) return {};
    if (value.type == GPUTAP_VALUE_REAL) return std::bit_cast<int64_t>(value.as.real);
    if (value.type != GPUTAP_VALUE_TEXT) return value.as.signed_number;
    text_bytes_ += std::strlen(value.as.text);
    return data.texts.add(value.as.text);
  }

  // Most rows repeat the one before, and the rest one of few.
  void add_memoised(size_t column, size_t count, ColumnData& data, const auto& bits_of,
                    const auto& value_of) {
    uint64_t last_bits = 0;
    std::optional<int64_t> last;
    data.add_group(count, [&](size_t row) {
      const uint64_t bits = bits_of(row);
      if (row != 0 && bits == last_bits) return last;
      const auto [entry, is_new] = memos_[column].try_emplace(last_bits = bits);
      if (is_new) entry->second = stored(value_of(row), data);
      return last = entry->second;
    });
  }

  void convert(size_t column, size_t count, ColumnData& data) {
    const size_t number = chosen_.numbers[column];
    if (number >= table_.columns.size()) return convert_modelled(column, count, data);
    const FlatColumn& flat = table_.columns[number];
    if (flat.field->size == sizeof(uint64_t)) return convert_plain<uint64_t>(column, flat, count, data);
    if (flat.field->size == sizeof(uint32_t)) return convert_plain<uint32_t>(column, flat, count, data);
    convert_plain<uint8_t>(column, flat, count, data);
  }

  template <class Bits>
  void convert_plain(size_t column, const FlatColumn& flat, size_t count, ColumnData& data) {
    const auto bits_of = [first = row_at(0) + flat.field->offset,
                          size = row_words_ * sizeof(uint64_t)](size_t row) {
      Bits bits;
      std::memcpy(&bits, first + row * size, sizeof bits);
      return uint64_t{bits};
    };
    const auto value_of = [&](size_t row) {
      source_.texts().trim();
      return tables::FlatRow{table_, row_at(row)}.value(flat, source_.texts());
    };
    const ColumnType type = flat.field->type;
    if (flat.use == FlatColumn::Use::kDuration)
      return data.add_group(count, [&](size_t row) { return stored(value_of(row), data); });
    if (flat.use != FlatColumn::Use::kField || data.type == Field::Type::kDictionary ||
        type == ColumnType::kSigned)
      return add_memoised(column, count, data, bits_of, value_of);
    const bool has_zero = type != ColumnType::kMaybe && type != ColumnType::kTime;
    data.add_group(count, [&, bias = uint64_t{type == ColumnType::kMaybe}](size_t row) {
      const uint64_t bits = bits_of(row);
      return bits != 0 || has_zero ? std::optional(static_cast<int64_t>(bits - bias)) : std::nullopt;
    });
  }

  void convert_modelled(size_t column, size_t count, ColumnData& data) {
    const query::ModelColumn& modelled = query::model_column(table_, chosen_.numbers[column]);
    const auto work = [&](size_t row) -> const query::Description& {
      return trace::row_as<query::Description>(row_at(row) + table_.stored->row_size);
    };
    add_memoised(
        column, count, data, [&](size_t row) { return modelled.bits(source_.model(), work(row)); },
        [&](size_t row) { return modelled.value(source_.model(), work(row), text_); });
  }

  std::shared_ptr<const OpenedRun> run_;
  ChosenColumns chosen_;
  const FlatTable& table_;
  query::Source source_;
  std::optional<query::TableScan> scan_;
  bool is_at_end_ = false;
  // Copies of a group's rows, which stay in the processor's cache while each column is taken from them.
  std::vector<uint64_t> group_;
  size_t row_words_ = 0;
  // For each column, within a batch.
  std::vector<Memo> memos_;
  size_t text_bytes_ = 0;
  std::string text_;
};

}  // namespace

Rows table_rows(const std::shared_ptr<OpenedRun>& run, std::string_view name,
                std::span<const std::string> columns) {
  const auto table = std::ranges::find(flat_tables(), lower_case(std::string(name)), &FlatTable::name);
  if (table == flat_tables().end())
    throw std::runtime_error(fmt::format("there is no table {}; `tables` lists them", name));
  ChosenColumns chosen{&*table};
  for (const std::string& column : columns) chosen.add_named(lower_case(column));
  if (columns.empty()) chosen.add_named("*");
  return [run, chosen] { return std::make_unique<TableReader>(run, chosen); };
}

}  // namespace gputap::arrow

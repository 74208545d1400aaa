#include "query/column_coder.h"

#include <bit>
#include <cmath>

namespace gputap::query {
namespace {

constexpr uint64_t kSign = uint64_t{1} << 63;

// To SQL, NaN is absent and -0 is 0.
uint64_t cell_of_real(double real) {
  const auto bits = std::bit_cast<uint64_t>(real);
  if (std::isnan(real)) return 0;
  return real < 0 ? ~bits : bits | kSign;
}

}  // namespace

ColumnCoder::ColumnCoder(const FlatTable& table, size_t column)
    : column_(column), type_(type_of(table, column)) {
  if (column >= table.columns.size() || table.columns[column].use != FlatColumn::Use::kField) return;
  const ColumnType stored = table.columns[column].field->type;
  may_be_absent_ = stored != ColumnType::kUnsigned && stored != ColumnType::kSigned;
}

// A Maybe is never -1, so its negative numbers can move up to make room for absence.
uint64_t ColumnCoder::cell_of_integer(uint64_t bits) const {
  return (bits ^ kSign) + (may_be_absent_ && bits >= kSign ? 1 : 0);
}

uint64_t ColumnCoder::add(TableScan& scan) {
  if (!is_text()) {
    const tables::Value value = scan.value(column_);
    if (value.type == GPUTAP_VALUE_REAL) return cell_of_real(value.as.real);
    return value.type != GPUTAP_VALUE_ABSENT ? cell_of_integer(value.as.unsigned_number) : 0;
  }
  const auto [known, is_new_key] = cells_by_key_.try_emplace(scan.text_key(column_));
  if (!is_new_key) return known->second;
  const tables::Value value = scan.value(column_);
  if (value.type == GPUTAP_VALUE_ABSENT) return 0;
  const auto [entry, is_new_text] = cells_.try_emplace(value.as.text, texts_.size());
  if (is_new_text) texts_.push_back(entry->first.c_str());
  return known->second = entry->second;
}

std::optional<uint64_t> ColumnCoder::find(const tables::Value& value) const {
  if (value.type == GPUTAP_VALUE_ABSENT) return 0;
  if (is_text()) {
    const auto found = cells_.find(std::string_view(value.as.text));
    return found != cells_.end() ? std::optional(found->second) : std::nullopt;
  }
  const bool is_real = value.type == GPUTAP_VALUE_REAL;
  if (type_ == GPUTAP_VALUE_REAL)
    return cell_of_real(is_real ? value.as.real : static_cast<double>(value.as.signed_number));
  if (!is_real) return cell_of_integer(value.as.unsigned_number);
  if (value.as.real < -0x1p63 || value.as.real >= 0x1p63) return {};
  return cell_of_integer(static_cast<uint64_t>(static_cast<int64_t>(value.as.real)));
}

tables::Value ColumnCoder::value(uint64_t cell) const {
  if (is_text()) return tables::words(texts_[cell]);
  if (may_be_absent_ && cell == 0) return {};
  if (type_ == GPUTAP_VALUE_REAL)
    return {GPUTAP_VALUE_REAL, {.real = std::bit_cast<double>(cell >= kSign ? cell ^ kSign : ~cell)}};
  return tables::number((cell - (may_be_absent_ && cell < kSign ? 1 : 0)) ^ kSign);
}

std::span<const uint32_t> ColumnCoder::ranks() {
  if (ranks_.size() == texts_.size()) return ranks_;
  ranks_.resize(texts_.size());
  for (uint32_t rank = 0; const auto& [text, cell] : cells_) ranks_[cell] = rank++;
  return ranks_;
}

}  // namespace gputap::query

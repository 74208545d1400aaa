#include <fmt/core.h>

#include <cstring>
#include <stdexcept>

#include "arrow/rows.h"
#include "base/text/names.h"
#include "base/words.h"
#include "tables/sql_columns.h"
#include "trace/scratch_file.h"

namespace gputap::arrow {
namespace {

// Each value is its type and a number, and text follows that, which is then its length.
class Answer {
 public:
  explicit Answer(formats::Statement& statement) {
    const std::vector<std::string> names = tables::distinct_names(statement.column_names());
    std::vector<std::optional<Field::Type>> types(names.size());
    std::string bytes;
    size_t rows = 0;
    const auto end_piece = [&] {
      pieces_.push_back(
          {file_.append(std::as_bytes(std::span(bytes))), bytes.size(), std::exchange(rows, 0)});
      bytes.clear();
    };
    while (statement.step()) {
      for (size_t column = 0; column < names.size(); ++column)
        types[column] = std::max(types[column], append(statement.value(column), bytes));
      if (++rows == kBatchRows || bytes.size() >= kBatchTextBytes) end_piece();
    }
    if (rows != 0) end_piece();
    for (size_t column = 0; column < names.size(); ++column)
      fields_.push_back({valid_text(names[column]), types[column].value_or(declared(statement, column))});
  }

  const std::vector<Field>& fields() const { return fields_; }

  void read(size_t piece, Batch& batch) const {
    if (piece >= pieces_.size()) return;
    std::string bytes(pieces_[piece].size, '\0');
    file_.read(pieces_[piece].offset, std::as_writable_bytes(std::span(bytes)));
    std::string_view rest = bytes;
    std::vector<std::optional<int64_t>> group(kGroupRows * batch.size());
    while (batch[0].rows < pieces_[piece].rows) {
      const size_t count = std::min(kGroupRows, pieces_[piece].rows - batch[0].rows);
      for (size_t at = 0; at < count * batch.size(); ++at) group[at] = take(rest, batch[at % batch.size()]);
      for (size_t column = 0; column < batch.size(); ++column)
        batch[column].add_group(count, [&](size_t row) { return group[row * batch.size() + column]; });
    }
  }

 private:
  struct Piece {
    uint64_t offset = 0;
    size_t size = 0;
    size_t rows = 0;
  };

  static Field::Type declared(const formats::Statement& statement, size_t column) {
    const std::string type = lower_case(statement.declared_type(column));
    return type == "text" ? Field::Type::kText : type == "real" ? Field::Type::kReal : Field::Type::kInteger;
  }

  static std::optional<Field::Type> append(const tables::Value& value, std::string& bytes) {
    bytes += static_cast<char>(value.type);
    if (value.type == GPUTAP_VALUE_ABSENT) return {};
    const std::string text = value.type == GPUTAP_VALUE_TEXT ? valid_text(value.as.text) : "";
    const int64_t number = value.type == GPUTAP_VALUE_TEXT   ? std::ssize(text)
                           : value.type == GPUTAP_VALUE_REAL ? std::bit_cast<int64_t>(value.as.real)
                                                             : value.as.signed_number;
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number) += text;
    return value.type == GPUTAP_VALUE_TEXT   ? Field::Type::kText
           : value.type == GPUTAP_VALUE_REAL ? Field::Type::kReal
                                             : Field::Type::kInteger;
  }

  static std::optional<int64_t> take(std::string_view& rest, ColumnData& data) {
    const auto next = [&](size_t size) { return std::exchange(rest, rest.substr(size)).substr(0, size); };
    const int type = static_cast<unsigned char>(next(1)[0]);
    if (type == GPUTAP_VALUE_ABSENT) {
      if (data.type == Field::Type::kText) data.texts.add("");
      return {};
    }
    int64_t number = 0;
    std::memcpy(&number, next(sizeof number).data(), sizeof number);
    if (type == GPUTAP_VALUE_TEXT) return data.texts.add(next(static_cast<size_t>(number)));
    if (data.type == Field::Type::kText) {
      return data.texts.add(type == GPUTAP_VALUE_REAL ? fmt::format("{}", std::bit_cast<double>(number))
                                                      : std::to_string(number));
    }
    const bool widens = data.type == Field::Type::kReal && type != GPUTAP_VALUE_REAL;
    return widens ? std::bit_cast<int64_t>(static_cast<double>(number)) : number;
  }

  std::vector<Field> fields_;
  trace::ScratchFile file_;
  std::vector<Piece> pieces_;
};

class AnswerReader final : public BatchReader {
 public:
  explicit AnswerReader(std::shared_ptr<const Answer> answer) : answer_(std::move(answer)) {}

  const std::vector<Field>& fields() const override { return answer_->fields(); }
  void read(Batch& batch) override { answer_->read(piece_++, batch); }

 private:
  std::shared_ptr<const Answer> answer_;
  size_t piece_ = 0;
};

}  // namespace

Rows query_rows(OpenedRun& run, std::string_view sql) {
  const std::lock_guard lock(run.session_mutex);
  std::shared_ptr<const Answer> answer;
  while (formats::Statement statement = run.session.prepare_next(sql)) {
    if (statement.column_names().empty()) {
      statement.run();
    } else {
      answer = std::make_shared<Answer>(statement);
    }
  }
  if (!answer) {
    formats::Statement nothing = run.session.database().prepare("select null as result where 0");
    answer = std::make_shared<Answer>(nothing);
  }
  return [answer] { return std::make_unique<AnswerReader>(answer); };
}

}  // namespace gputap::arrow

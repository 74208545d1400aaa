// The plain tables in SQLite.

#include "base/sqlite/sqlite.h"

#include <fmt/core.h>

#include "export/export.h"
#include "tables/sql_columns.h"

namespace gputap::formats {
namespace {

// Each statement costs SQLite as much as a row does.
constexpr size_t kRowsAtOnce = 32;

class TableWriter {
 public:
  TableWriter(const Database& database, const FlatTable& table) : database_(database), table_(table) {
    database.execute(fmt::format("create table {} ({})", table.name, tables::declare_columns(table)));
  }

  void add(const FlatRow& row, tables::Texts& texts) {
    records_.insert(records_.end(), row.record, row.record + table_.stored->row_size);
    if (row_count() < kRowsAtOnce) return;
    if (!inserter_) inserter_ = database_.inserter(table_.name, table_.columns.size(), kRowsAtOnce);
    insert(inserter_, texts);
  }

  void finish(tables::Texts& texts) {
    if (records_.empty()) return;
    bound_.clear();
    Statement rest = database_.inserter(table_.name, table_.columns.size(), row_count());
    insert(rest, texts);
  }

 private:
  size_t row_count() const { return records_.size() / table_.stored->row_size; }

  // A parameter keeps its value, and most columns have the one that they had in the batch before.
  void insert(Statement& inserter, tables::Texts& texts) {
    size_t parameter = 0;
    for (size_t at = 0; at < records_.size(); at += table_.stored->row_size) {
      const FlatRow row{table_, &records_[at]};
      for (const FlatColumn& column : table_.columns) {
        if (!is_bound(column, at)) inserter.bind(parameter, row.value(column, texts));
        ++parameter;
      }
    }
    inserter.run();
    bound_.swap(records_);
    records_.clear();
  }

  // A text may have moved since, and a duration has two fields.
  bool is_bound(const FlatColumn& column, size_t at) const {
    if (bound_.empty() || column.field->type == ColumnType::kTime) return false;
    const uint64_t bits = FlatRow{table_, &records_[at]}.bits_of(*column.field);
    return bits == FlatRow{table_, &bound_[at]}.bits_of(*column.field) &&
           (column.field->type != ColumnType::kText || bits == 0);
  }

  const Database& database_;
  const FlatTable& table_;
  Statement inserter_{nullptr};
  std::vector<std::byte> records_;
  std::vector<std::byte> bound_;
};

void fill(const Database& database, EventStream& events) {
  database.execute("pragma page_size = 16384; begin");
  std::vector<TableWriter> writers;
  for (const FlatTable& table : flat_tables()) writers.emplace_back(database, table);
  events.for_each_row([&](const FlatRow& row) { writers[row.table.index].add(row, events.texts()); });
  for (TableWriter& writer : writers) writer.finish(events.texts());
  database.execute("commit");
}

}  // namespace

void write_sqlite(Export& job) {
  const std::string path = job.out.reserve();
  try {
    fill(Database::create(path), job.events);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(std::string("cannot write the database: ") + error.what());
  }
}

}  // namespace gputap::formats

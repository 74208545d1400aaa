// One file for each plain table.

#include "export/export.h"
#include "export/values.h"

namespace gputap::formats {

void write_csv(Export& job) {
  // Empty tables too, so that scripts find them and none is left over from an earlier export.
  std::vector<std::pair<Sink*, std::span<const FlatColumn>>> files;
  for (const FlatTable& table : flat_tables()) {
    Sink& file = *files.emplace_back(&job.out.open(table.name + ".csv"), varying_columns(table)).first;
    for (const FlatColumn& column : table.columns)
      file << column.name << (&column != &table.columns.back() ? ',' : '\n');
  }
  Phrases row_ends;
  job.events.for_each_row([&](const FlatRow& row) {
    const auto write = [&](Sink& out, std::span<const FlatColumn> columns) {
      for (const FlatColumn& column : columns) {
        write_cell(out, row.value(column, job.events.texts()));
        out << (&column != &row.table.columns.back() ? ',' : '\n');
      }
    };
    const auto& [file, varying] = files[row.table.index];
    write(*file, varying);
    *file << row_ends.of(job.events.likeness(), [&](Sink& out) { write(out, steady_columns(row.table)); });
  });
}

}  // namespace gputap::formats

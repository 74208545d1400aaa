// One file for each plain table.

#include "export/export.h"
#include "export/values.h"

namespace gputap::formats {

void write_csv(Export& job) {
  // Empty tables too, so that scripts find them and none is left over from an earlier export.
  std::vector<Sink*> files;
  for (const FlatTable& table : flat_tables()) {
    Sink& file = *files.emplace_back(&job.out.open(table.name + ".csv"));
    for (const FlatColumn& column : table.columns)
      file << column.name << (&column != &table.columns.back() ? ',' : '\n');
  }
  job.events.for_each_row([&](const FlatRow& row) {
    Sink& file = *files[row.table.index];
    for (const FlatColumn& column : row.table.columns) {
      write_cell(file, row.value(column, job.events.texts()));
      file << (&column != &row.table.columns.back() ? ',' : '\n');
    }
  });
}

}  // namespace gputap::formats

#include "trace/chunk.h"

#include <algorithm>

#include "store/block_reader.h"

namespace gputap::trace {
namespace {

// The columns that the index needs, of any table.
struct IndexRow {
  Time begin;
  Time time;
  Time end;
  uint64_t correlation = 0;
  uint64_t id = 0;
  uint32_t process = 0;
  Backend backend{};
  GPUTAP_RECORD("index", begin, time, end, correlation, id, process, backend)
};

void index_table(const store::StoredTable& stored, Chunk& chunk) {
  static const Table columns = describe_table<IndexRow>();
  thread_local store::TableCodec codec;
  thread_local std::vector<IndexRow> rows;
  rows.assign(stored.rows, {});
  codec.decode(stored, columns, std::as_writable_bytes(std::span(rows)));
  const TableId table = chunk.table;
  const bool is_joinable = event_table(table).key != nullptr;
  for (auto row = rows.begin(); row != rows.end();) {
    Interval time = kNoTime;
    IdRange ids{{row->process, row->backend}};
    for (; row != rows.end() && row->process == ids.low.process && row->backend == ids.low.backend; ++row) {
      const uint64_t begin = std::max(row->begin.value, row->time.value);
      time.widen(
          {begin, table == kTableId<Range> && !row->end ? UINT64_MAX : std::max(begin, row->end.value)});
      const uint64_t id = table == kTableId<Dispatch> ? dispatch_key(*row, row->id).id : row->correlation;
      if (is_joinable) ids.widen(id, id);
    }
    chunk.cover(time, ids);
  }
  chunk.rows = static_cast<uint32_t>(rows.size());
}

}  // namespace

void Chunk::cover(Interval rows_time, const IdRange& rows_ids) {
  time.widen(rows_time);
  const auto own =
      std::ranges::find_if(ids, [&](const IdRange& each) { return each.low.has_owner_of(rows_ids.low); });
  if (own == ids.end()) return ids.push_back(rows_ids);
  own->widen(rows_ids.low.id, rows_ids.high);
}

void sort_rows(TableId table, Rows& rows) {
  const EventTable& type = event_table(table);
  const Column& first = type.stored->columns[0];
  const auto precedes = [&](const Rows::Entry& a, const Rows::Entry& b) {
    return a.begin != b.begin ? a.begin < b.begin : type.order(a.row) < type.order(b.row);
  };
  std::vector<Rows::Entry>& sorted = rows.sorted;
  sorted.resize(rows.bytes.size() / type.stored->row_size);
  // Most rows are in order or nearly so, and for those an insertion sort is several times faster.
  size_t moves_left = 4 * sorted.size();
  for (size_t index = 0; index < sorted.size(); ++index) {
    const std::byte* row = &rows.bytes[index * type.stored->row_size];
    const Rows::Entry entry{first.type == ColumnType::kTime ? row_as<uint64_t>(row + first.offset) : 0, row};
    size_t at = index;
    for (; at != 0 && moves_left != 0 && precedes(entry, sorted[at - 1]); --at, --moves_left)
      sorted[at] = sorted[at - 1];
    sorted[at] = entry;
  }
  if (moves_left == 0) std::ranges::stable_sort(sorted, precedes);
}

std::vector<Chunk> index_block(const store::TraceFile& file, const store::Block& block) {
  thread_local std::vector<std::byte> payload;
  const std::vector<store::StoredTable> tables = store::load_tables(file, block, payload);
  std::vector<Chunk> chunks;
  for (size_t place = 0; place < tables.size(); ++place) {
    for (TableId table = 0; table < Events::kSize; ++table) {
      if (tables[place].name != event_table(table).stored->name || tables[place].rows == 0) continue;
      index_table(tables[place], chunks.emplace_back(Chunk{.table = table, .block = &block, .place = place}));
    }
  }
  return chunks;
}

}  // namespace gputap::trace

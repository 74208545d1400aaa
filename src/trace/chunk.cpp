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
  const bool is_joinable = event_table(chunk.table).key != nullptr;
  for (const IndexRow& row : rows) {
    const uint64_t begin = std::max(row.begin.value, row.time.value);
    const uint64_t end = chunk.table == kTableId<Range> && !row.end ? UINT64_MAX : row.end.value;
    const uint64_t id = chunk.table == kTableId<Dispatch> ? dispatch_key(row, row.id).id : row.correlation;
    chunk.cover({begin, std::max(begin, end)}, {row.process, row.backend, is_joinable ? id : 0});
  }
}

}  // namespace

void Chunk::cover(Interval row_time, const JoinKey& key) {
  ++rows;
  time.widen(row_time);
  const auto is_of_key = [&](const IdRange& each) {
    return each.low.process == key.process && each.low.backend == key.backend;
  };
  if (ids.empty() || !is_of_key(ids.back())) {
    const auto found = std::ranges::find_if(ids, is_of_key);
    if (found != ids.end()) {
      std::swap(*found, ids.back());
    } else {
      ids.push_back({{key.process, key.backend, UINT64_MAX}});
    }
  }
  if (key.id == 0) return;
  ids.back().low.id = std::min(ids.back().low.id, key.id);
  ids.back().high = std::max(ids.back().high, key.id);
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

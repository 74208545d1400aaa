#include "trace/trace.h"

#include <algorithm>
#include <queue>
#include <set>

#include "base/parallel.h"
#include "store/block_reader.h"
#include "trace/scan.h"
#include "trace/slice.h"

namespace gputap::trace {
namespace {

// Where more chunks than this may hold one id, as after an import of shuffled events, a join would decode
// them again and again.
constexpr size_t kMostChunksForAnId = 16;
constexpr uint64_t kLeastRowsForThreads = 2048;
constexpr size_t kLeastBlocksForThread = 8;
constexpr uint32_t kSortedChunkRows = 4096;

struct Payload {
  size_t size_in_bytes() const { return bytes.size(); }

  std::vector<std::byte> bytes;
  std::vector<store::StoredTable> tables;
};

std::set<uint32_t> files_with_scattered_ids(std::span<const IdPlace> places) {
  std::set<uint32_t> files;
  std::priority_queue<JoinKey, std::vector<JoinKey>, std::greater<>> ends;
  for (const IdPlace& place : places) {
    while (!ends.empty() && ends.top() < place.ids.low) ends.pop();
    ends.push({place.ids.low.process, place.ids.low.backend, place.ids.high});
    if (ends.size() > kMostChunksForAnId) files.insert(place.chunk->file);
  }
  return files;
}

}  // namespace

Trace::Trace(std::span<const store::TraceFile> files, const Selection& selection, size_t budget_bytes)
    : MergedRun(files),
      selection_(selection),
      budget_bytes_(budget_bytes),
      cache_(budget_bytes / 2),
      chunks_(files.size()) {
  std::unique_ptr<Slice> slice = selection.is_whole() ? nullptr : std::make_unique<Slice>(*this, selection);
  // A range's own events, and the calls in it, may lie outside the window.
  build_index(selection.range ? nullptr : slice.get());
  for (TableId table = 0; table < Events::kSize; ++table) index_ids(table);
  sort_scattered_calls();
  if (!slice) return;
  if (selection.range) slice->narrow_to_range(*selection.range);
  slice->cut(edit<Inspection>(), edit<Attachment>());
  slice_ = std::move(slice);
}

Trace::~Trace() = default;

void Trace::build_index(const Slice* window) {
  std::vector<std::pair<uint32_t, const store::Block*>> blocks;
  for (uint32_t file = 0; file < files().size(); ++file) {
    for (const store::Block& block : files()[file].stored->blocks()) {
      if (block.header.kind != store::BlockKind::kEvents) continue;
      const bool is_needed = window == nullptr || window->needs(block.header, axis().shifts[file]);
      (is_needed ? blocks : skipped_blocks_).emplace_back(file, &block);
    }
  }
  std::vector<std::vector<Chunk>> indexed(blocks.size());
  for_each_in_parallel(
      blocks.size(),
      [&](size_t at) { indexed[at] = index_block(*files()[blocks[at].first].stored, *blocks[at].second); },
      kLeastBlocksForThread);
  for (size_t at = 0; at < blocks.size(); ++at) {
    const uint32_t file = blocks[at].first;
    for (Chunk& chunk : indexed[at]) {
      chunk.file = file;
      for (uint64_t* time : {&chunk.time.begin, &chunk.time.end})
        *time += *time != 0 && *time != UINT64_MAX ? axis().shifts[file] : 0;
      for (IdRange& ids : chunk.ids) ids.low.process = add_process(file, ids.low.process);
      chunks_[file][chunk.table].push_back(std::move(chunk));
    }
  }
}

void Trace::index_ids(TableId table) {
  std::vector<IdPlace>& places = id_places_[table];
  places.clear();
  for (const auto& of_file : chunks_) {
    for (const Chunk& chunk : of_file[table]) {
      for (const IdRange& ids : chunk.ids) {
        if (ids.high != 0) places.push_back({ids, ids.high, &chunk});
      }
    }
  }
  std::ranges::stable_sort(places, {}, [](const IdPlace& place) { return place.ids.low; });
  for (size_t at = 1; at < places.size(); ++at) {
    if (places[at - 1].ids.low.has_owner_of(places[at].ids.low))
      places[at].reach = std::max(places[at].reach, places[at - 1].reach);
  }
}

void Trace::sort_scattered_calls() {
  for (const uint32_t file : files_with_scattered_ids(id_places(kTableId<Call>))) {
    std::vector<Chunk> sorted;
    std::vector<Call> calls;
    const auto flush = [&] {
      if (!calls.empty()) sorted.back().place = sorted_calls_.append(std::as_bytes(std::span(calls)));
      calls.clear();
    };
    scan<Call>(*this, {.files = {file}}, [&](const Call& call) {
      if (calls.empty()) sorted.push_back({kTableId<Call>, file});
      sorted.back().cover({begin_of(call), end_of(call)}, {call_key(call), call.correlation});
      ++sorted.back().rows;
      calls.push_back(call);
      if (calls.size() == kSortedChunkRows) flush();
    });
    flush();
    cache_.clear();
    chunks_[file][kTableId<Call>] = std::move(sorted);
  }
  index_ids(kTableId<Call>);
}

uint64_t Trace::row_count(TableId table) const {
  uint64_t count = 0;
  for (const auto& of_file : chunks_) {
    for (const Chunk& chunk : of_file[table]) count += chunk.rows;
  }
  return count;
}

uint64_t Trace::row_count() const {
  uint64_t rows = 0;
  for (TableId table = 0; table < Events::kSize; ++table) rows += row_count(table);
  return rows;
}

std::launch Trace::launch_policy() const {
  return row_count() < kLeastRowsForThreads ? std::launch::deferred
                                            : std::launch::async | std::launch::deferred;
}

std::vector<std::byte> Trace::decode(const Chunk& chunk) const {
  const Table& table = *event_table(chunk.table).stored;
  std::vector<std::byte> rows(chunk.rows * table.row_size);
  if (chunk.block == nullptr) {
    sorted_calls_.read(chunk.place, rows);
    return rows;
  }
  const store::TraceFile& file = *files()[chunk.file].stored;
  const auto payload = cache_.get<Payload>(
      chunk.block, [&](Payload& made) { made.tables = store::load_tables(file, *chunk.block, made.bytes); });
  if (chunk.place >= payload->tables.size() || payload->tables[chunk.place].rows != chunk.rows)
    throw std::runtime_error(file.name() + " changed while it was being read");
  thread_local store::TableCodec codec;
  codec.decode(payload->tables[chunk.place], table, rows);
  adopt(chunk.file, table, rows);
  return rows;
}

// A scan passes each chunk once, and is quicker in memory that is used again than in that of a cache.
std::shared_ptr<const Rows> Trace::rows(const Chunk& chunk) const {
  const auto rows = std::make_shared<Rows>(Rows{decode(chunk)});
  sort_rows(chunk.table, *rows);
  if (slice_) slice_->filter(chunk.table, rows->sorted);
  return rows;
}

std::vector<Launch> Trace::unfinished() const {
  struct Open {
    Launch launch;
    int64_t balance = 0;
  };
  std::map<std::tuple<JoinKey, uint64_t, uint64_t>, Open> open;
  const auto key_of = [](const auto& record) {
    return std::tuple(call_key(record), record.graph_node, record.dispatch);
  };
  // Blocks go in the order of the file, where a launch and its end lie close, so `open` stays small.
  for_each_row<Launch, LaunchEnd>(*this, [&]<class Record>(const Record& record) {
    const auto entry = open.try_emplace(key_of(record)).first;
    if constexpr (std::is_same_v<Record, Launch>) entry->second.launch = record;
    entry->second.balance += std::is_same_v<Record, Launch> ? 1 : -1;
    if (entry->second.balance == 0) open.erase(entry);
  });
  std::erase_if(open, [](const auto& entry) { return entry.second.balance < 0; });
  store::BlockReader reader;
  for (const auto& skipped : skipped_blocks_) {
    if (open.empty()) break;
    reader.read(*files()[skipped.first].stored, *skipped.second,
                [&](const LaunchEnd& end) { open.erase(key_of(adopted(skipped.first, end))); });
  }
  std::vector<Launch> launches;
  launches.reserve(open.size());
  for (const auto& [key, each] : open) launches.push_back(each.launch);
  std::ranges::stable_sort(launches, {}, begin_of<Launch>);
  return launches;
}

}  // namespace gputap::trace

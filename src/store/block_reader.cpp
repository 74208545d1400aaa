#include "store/block_reader.h"

namespace gputap::store {

std::vector<StoredTable> load_tables(const TraceFile& file, const Block& block,
                                     std::vector<std::byte>& payload) {
  if (!file.load(block, payload)) return {};
  try {
    return parse_tables(payload);
  } catch (const MalformedBlock&) {
    file.note_damaged(block);
    return {};
  }
}

std::span<const std::byte> BlockReader::decode(const StoredTable& stored, size_t table) {
  const Table& known = stored_tables()[table];
  if (stored.name != known.name) return {};
  rows_.assign(stored.rows * known.row_size, std::byte{0});
  codec_.decode(stored, known, rows_);
  return rows_;
}

}  // namespace gputap::store

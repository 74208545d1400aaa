#include "store/block_reader.h"

namespace gputap::store {

std::vector<StoredTable> BlockReader::load(TraceFile& file, const Block& block) {
  if (!file.load(block, payload_)) return {};
  try {
    return parse_tables(payload_);
  } catch (const MalformedBlock&) {
    file.note_damaged(block);
    return {};
  }
}

}  // namespace gputap::store

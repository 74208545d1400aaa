// Turns a trace's blocks back into records.
#pragma once

#include <span>
#include <type_traits>
#include <vector>

#include "schema/records.h"
#include "store/table_codec.h"
#include "store/trace_file.h"

namespace gputap::store {

// They point into `payload`. A damaged block has none, and is noted in the file.
std::vector<StoredTable> load_tables(const TraceFile& file, const Block& block,
                                     std::vector<std::byte>& payload);

// Holds working memory for one block, so one reader can serve any number of files.
class BlockReader {
 public:
  // Calls `visit(record)` for each record of the block that `visit` has an overload for. Other tables are
  // not decoded. A damaged block gives no record and is noted in the file.
  template <class Visitor>
  void read(const TraceFile& file, const Block& block, Visitor&& visit) {
    for (const StoredTable& stored : load_tables(file, block, payload_)) {
      if (block.header.kind == BlockKind::kEvents) {
        deliver(Events(), stored, visit);
      } else {
        deliver(Metadata(), stored, visit);
      }
    }
  }

  template <class Visitor>
  void read_all(const TraceFile& file, BlockKind kind, Visitor&& visit) {
    for (const Block& block : file.blocks()) {
      if (block.header.kind == kind) read(file, block, visit);
    }
  }

 private:
  // Empty where it is another table.
  std::span<const std::byte> decode(const StoredTable& stored, size_t table);

  template <class... Records, class Visitor>
  void deliver(TypeList<Records...> /*types*/, const StoredTable& stored, Visitor& visit) {
    (deliver_as<Records>(stored, visit), ...);
  }

  template <class Record, class Visitor>
  void deliver_as(const StoredTable& stored, Visitor& visit) {
    if constexpr (std::is_invocable_v<Visitor&, const Record&>) {
      const std::span<const std::byte> bytes = decode(stored, table_number<Record>());
      const auto* rows = reinterpret_cast<const Record*>(bytes.data());
      for (size_t row = 0; row < bytes.size() / sizeof(Record); ++row) visit(rows[row]);
    }
  }

  std::vector<std::byte> payload_;
  TableCodec codec_;
  std::vector<std::byte> rows_;
};

}  // namespace gputap::store

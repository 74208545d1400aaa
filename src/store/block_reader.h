// Turns a trace's blocks back into records.
#pragma once

#include <span>
#include <type_traits>
#include <vector>

#include "schema/records.h"
#include "store/table_codec.h"
#include "store/trace_file.h"

namespace gputap::store {

// Holds working memory for one block, so one reader can serve any number of files.
class BlockReader {
 public:
  // Calls `visit(record)` for each record of the block that `visit` has an overload for. Other tables are
  // not decoded. A damaged block gives no record and is noted in the file.
  template <class Visitor>
  void read(TraceFile& file, const Block& block, Visitor&& visit) {
    for (const StoredTable& stored : load(file, block)) {
      if (block.header.kind == BlockKind::kEvents) {
        deliver<Events>(stored, events_, visit);
      } else {
        deliver<Descriptions>(stored, descriptions_, visit);
      }
    }
  }

  template <class Visitor>
  void read_all(TraceFile& file, BlockKind kind, Visitor&& visit) {
    for (const Block& block : file.blocks()) {
      if (block.header.kind == kind) read(file, block, visit);
    }
  }

 private:
  template <class Record>
  using Rows = std::vector<Record>;

  std::vector<StoredTable> load(TraceFile& file, const Block& block);

  template <class Types, class Tables, class Visitor>
  void deliver(const StoredTable& stored, Tables& tables, Visitor& visit) {
    Types::any([&]<class Record>(std::type_identity<Record> /*type*/) {
      if (stored.name != Record::kTable) return false;
      if constexpr (std::is_invocable_v<Visitor&, const Record&>) {
        auto& rows = std::get<Rows<Record>>(tables);
        rows.assign(stored.rows, Record{});
        codec_.decode(stored, table_of<Record>(), std::as_writable_bytes(std::span(rows)));
        for (const Record& row : rows) visit(row);
      }
      return true;
    });
  }

  std::vector<std::byte> payload_;
  TableCodec codec_;
  Descriptions::TupleOf<Rows> descriptions_;
  Events::TupleOf<Rows> events_;
};

}  // namespace gputap::store

// Collects records and writes them to a trace file, a block at a time.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "base/text_hash.h"
#include "schema/records.h"
#include "store/block_file.h"
#include "store/bytes.h"
#include "store/table_codec.h"

namespace gputap::store {

// Write errors do not throw: the events concerned are counted as lost, and later blocks are tried again.
class TraceWriter {
 public:
  explicit TraceWriter(UniqueFd file) : file_(std::move(file)) {}
  // Call it after a flush. The copy's rows may use this trace's strings, and it cannot add its own.
  TraceWriter continued_in(UniqueFd file) const;
  // So that `finish` can say what was lost, even where the disk stays full.
  void keep_room_for_ending();
  // For a trace that is to take the place of `earlier`, and has been given its Loss rows.
  void inherit_losses(const TraceWriter& earlier) { losses_ = earlier.losses_; }

  // Equal strings mostly get one number. Readers must not rely on it, as the table is bounded.
  StringId intern(std::string_view text);
  // Always a new number. It still takes some strings when a full disk has made `intern` give up.
  StringId define(std::string_view text);

  template <class Record>
  void add(const Record& record) {
    store_fields(record, tables_[table_number<Record>()].add_row(sizeof record));
    if (++(Events::kContains<Record> ? event_rows_ : description_rows_) >= kBlockRows) flush();
  }

  // The same for a record of stored_tables()[table].
  void add_row(size_t table, std::span<const std::byte> row);
  // For an event that the caller has no room for.
  void count_unwritten(size_t table, uint64_t rows = 1);

  void flush();
  // Ends a whole file, and says whether there was room for that. Nothing may be added afterwards.
  bool finish(const RunEnd& end);

  uint64_t size() const { return file_.size(); }
  int descriptor() const { return file_.descriptor(); }
  // The first write error, and the events that write errors have cost.
  std::error_code error() const { return error_; }
  uint64_t lost_events() const;
  template <class Record>
  uint64_t lost_rows() const {
    return losses_.by_table[table_number<Record>()];
  }
  // Whether the last flush failed.
  bool is_failing() const { return is_failing_; }

 private:
  struct Rows {
    [[gnu::always_inline]] std::byte* add_row(size_t size) {
      if (used + size > bytes.size()) [[unlikely]] {
        grow(size);
      }
      return bytes.data() + std::exchange(used, used + size);
    }

    [[gnu::noinline]] void grow(size_t size) { bytes.resize(2 * used + size); }

    std::vector<std::byte> bytes;
    size_t used = 0;
  };

  static constexpr size_t kTableCount = Metadata::kSize + Events::kSize;

  struct Losses {
    std::array<uint64_t, kTableCount> by_table{};
    // Those that no Loss row in the file counts yet.
    uint64_t unreported = 0;
  };

  // Small enough for a block's rows to stay in the processor's cache while they are encoded.
  static constexpr size_t kBlockRows = 8192;

  explicit TraceWriter(BlockFile file) : file_(std::move(file)) {}

  bool append(const BlockHeader& header, std::span<const std::byte> payload);
  bool write_strings();
  bool write_descriptions();
  bool write_tables(BlockKind kind);
  void clear_tables(BlockKind kind);
  void report_losses();
  void drop_events();
  void drop_descriptions(size_t kept_notices);
  void drop_unused_strings();
  bool write_what_explains();
  template <class Record>
  void replace_rows(const std::vector<Record>& rows);
  template <class Record>
  std::span<const Record> rows_of() const;

  BlockFile file_;
  TableCodec codec_;
  ByteWriter payload_;

  TextMap<StringId> known_texts_;
  size_t known_text_bytes_ = 0;
  ByteWriter new_texts_;
  uint32_t new_text_count_ = 0;
  uint32_t text_count_ = 0;

  // As in stored_tables().
  std::array<Rows, kTableCount> tables_;
  size_t description_rows_ = 0;
  size_t event_rows_ = 0;

  std::error_code error_;
  Losses losses_;
  bool is_failing_ = false;
};

}  // namespace gputap::store

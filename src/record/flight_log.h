// Keeps a trace to its latest events, and valid at every moment.
//
// Each record goes to the trace and to a hidden successor that begins at a later instant. When the trace is
// full, the successor takes its name, and a new one is begun from that.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "record/flight_cut.h"
#include "record/flight_texts.h"
#include "schema/table.h"
#include "store/trace_writer.h"

namespace gputap::record {

class FlightLog {
 public:
  static constexpr uint64_t kLeastBytes = uint64_t{4} << 20;

  // `trace` writes to `path`, and is replaced from time to time. Throws where no file can be made beside it.
  // `holder` can be called whenever a string is interned.
  FlightLog(store::TraceWriter& trace, const std::filesystem::path& path, uint64_t max_bytes,
            TextHolder holder);
  FlightLog(const FlightLog&) = delete;
  FlightLog& operator=(const FlightLog&) = delete;
  ~FlightLog();

  StringId intern(std::string_view text) { return texts_.intern(text); }
  std::string_view text(StringId text) const { return texts_.text(text); }
  // Its number in the trace as that is now.
  StringId stored(StringId text) { return number_in(kTrace, text); }

  // `row` is a record of stored_tables()[table].
  void add(size_t table, std::span<const std::byte> row);
  // After the trace has been flushed. Gives what the user should know, once.
  std::optional<std::string> keep_size();
  // That the trace as it is now has of its own.
  std::optional<std::string> gap() const;

 private:
  enum File : uint8_t { kTrace, kSuccessor };

  struct Beginning {
    Cut cut;
    Forgotten forgotten;
  };

  store::TraceWriter& writer(File file) { return file == kTrace ? trace_ : *successor_; }
  StringId number_in(File file, StringId text);
  void write(File file, size_t table, std::span<const std::byte> row);
  void follow(size_t table, std::span<const std::byte> row);
  bool is_due() const;
  void begin_successor();
  void promote_successor();
  void rotate();

  store::TraceWriter& trace_;
  std::optional<store::TraceWriter> successor_;
  std::filesystem::path path_;
  std::filesystem::path successor_path_;
  uint64_t max_bytes_;
  uint64_t handed_over_bytes_;
  uint64_t rotate_at_;
  // Of strings in the trace, since the last rotation and since the last flush for their sake.
  uint64_t text_bytes_ = 0;
  uint64_t unflushed_text_bytes_ = 0;
  std::optional<std::string> trouble_;
  bool has_told_trouble_ = false;

  FlightTexts texts_;
  CallSet calls_;
  // By File.
  std::array<Beginning, 2> beginnings_;
  std::map<std::tuple<uint32_t, Backend, uint64_t, uint64_t, uint64_t>, Launch> open_launches_;
  // Of each table, where its strings are.
  std::vector<std::vector<size_t>> text_offsets_;
  std::vector<std::byte> scratch_;
};

}  // namespace gputap::record

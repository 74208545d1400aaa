// Keeps a trace to its latest events, and valid at every moment.
//
// Each record goes to the trace and to a hidden successor that was begun later. When the trace is full, the
// successor takes its name and a new one is begun, with the descriptions that still hold. The two files
// number their strings apart, so the recorder holds numbers of this log's own.
#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/text_hash.h"
#include "schema/table.h"
#include "store/trace_writer.h"

namespace gputap::recorder {

using TextVisitor = std::function<void(Text)>;

class FlightLog {
 public:
  static constexpr uint64_t kLeastBytes = uint64_t{4} << 20;

  // `trace` writes to `path`, and is replaced from time to time. Throws where no file can be made beside it.
  FlightLog(store::TraceWriter& trace, const std::filesystem::path& path, uint64_t max_bytes);
  FlightLog(const FlightLog&) = delete;
  FlightLog& operator=(const FlightLog&) = delete;
  ~FlightLog();

  Text intern(std::string_view text);
  std::string_view text(Text text) const;
  // Its number in the trace as that is now.
  Text stored(Text text) { return number_in(kTrace, text); }

  // `row` is a record of stored_tables()[table].
  void add(size_t table, std::span<const std::byte> row);
  // After the trace has been flushed. Gives what the user should know, once.
  std::optional<std::string> keep_size();

  bool has_many_texts() const { return fresh_text_bytes_ > kTextBytesBetweenSweeps; }
  // Forgets the strings that nobody holds. `visit_held` must show all those that others do.
  void sweep_texts(const std::function<void(const TextVisitor&)>& visit_held);

 private:
  enum File : uint8_t { kTrace, kSuccessor };
  static constexpr size_t kTextBytesBetweenSweeps = size_t{8} << 20;

  struct KnownText {
    // Null while the number is free.
    const std::string* text = nullptr;
    std::array<Text, 2> in_file{};
    bool is_held = false;
  };
  using Row = std::vector<std::byte>;
  // What a successor must be told of a process, or as process 0 of the run.
  struct Lasting {
    std::map<size_t, std::deque<Row>> descriptions;
    std::map<std::tuple<Backend, uint64_t, uint64_t, uint64_t>, Launch> open_launches;
    Time begin;
    Coverage coverage = Coverage::kRecorded;
  };

  Text number_in(File file, Text text);
  void write(File file, size_t table, std::span<const std::byte> row);
  void remember(size_t table, std::span<const std::byte> row);
  void visit_lasting(const std::function<void(size_t, std::span<const std::byte>)>& visit) const;
  UniqueFd create_successor() const;
  void begin_successor();
  void rotate();

  store::TraceWriter& trace_;
  std::optional<store::TraceWriter> successor_;
  std::filesystem::path path_;
  std::filesystem::path successor_path_;
  uint64_t max_bytes_;
  uint64_t rotate_at_ = 0;
  size_t stored_text_bytes_ = 0;
  std::optional<std::string> trouble_;
  bool has_told_trouble_ = false;

  TextMap<Text> numbers_;
  std::vector<KnownText> texts_{KnownText()};
  std::vector<Text> free_numbers_;
  size_t fresh_text_bytes_ = 0;
  std::map<uint32_t, Lasting> lasting_;
  Row scratch_;
};

}  // namespace gputap::recorder

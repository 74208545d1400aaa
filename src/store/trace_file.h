// An open trace: its strings, the list of its intact blocks, and an account of what is missing.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/unique_fd.h"
#include "schema/field.h"
#include "store/format.h"

namespace gputap::store {

struct Block {
  BlockHeader header;
  uint64_t offset = 0;
};

struct Damage {
  // Stretches of the file that were skipped, and the events known to have been in them.
  uint64_t places = 0;
  uint64_t bytes = 0;
  uint64_t events = 0;
  // Bytes of a last block that was not written to its end.
  uint64_t cut_bytes = 0;
};

// Whether the file begins as a trace does.
bool has_trace_header(int file);

class TraceFile {
 public:
  // Throws, naming the cause, where the file cannot be read or is no trace.
  explicit TraceFile(const std::string& path);
  TraceFile(UniqueFd file, std::string name);

  const std::string& name() const { return name_; }
  int descriptor() const { return file_.get(); }
  uint64_t size() const { return size_; }
  std::span<const Block> blocks() const { return blocks_; }
  // Grows as blocks are read, because payloads are checked only then.
  const Damage& damage() const { return damage_; }

  // Empty for an absent string. One that was in a damaged block reads as kMissingText. Credentials are
  // masked.
  std::string_view text(StringId text) const;
  size_t text_count() const { return text_spans_.size(); }
  static constexpr std::string_view kMissingText = "(name lost)";
  // Whether the file's own bytes hold one.
  bool has_secrets() const { return has_secrets_; }

  // Checks and decompresses a block into `payload`. A damaged block is noted and gives false. Any thread may
  // call these two.
  bool load(const Block& block, std::vector<std::byte>& payload) const;
  void note_damaged(const Block& block) const;

 private:
  struct TextSpan {
    uint64_t offset = 0;
    uint32_t size = 0;
    bool defined = false;
  };

  void check_file_header();
  void find_blocks();
  void load_strings();
  void add_strings(std::span<const std::byte> payload, size_t& gap_allowance);
  void mask_secrets();

  UniqueFd file_;
  std::string name_;
  uint64_t size_ = 0;
  std::vector<Block> blocks_;
  std::string texts_;
  std::vector<TextSpan> text_spans_;
  bool has_secrets_ = false;
  mutable Damage damage_;
  mutable std::set<uint64_t> damaged_offsets_;
};

}  // namespace gputap::store

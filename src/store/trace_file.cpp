#include "store/trace_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>

#include "base/overloaded.h"
#include "base/system.h"
#include "store/block_reader.h"
#include "store/bytes.h"
#include "store/secret_signs.h"
#include "store/secrets.h"

namespace gputap::store {
namespace {

// How many string numbers damaged blocks may leave undefined. It bounds what a false number can allocate.
constexpr size_t kMaxMissingTexts = size_t{1} << 22;

// Reads as much as the file has there.
size_t read_at(int file, uint64_t offset, void* into, size_t size) {
  size_t done = 0;
  while (done < size) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pread(file, static_cast<char*>(into) + done, size - done, static_cast<off_t>(offset + done)));
    if (count <= 0) break;
    done += static_cast<size_t>(count);
  }
  return done;
}

bool is_valid(const BlockHeader& header) {
  return header.magic == BlockHeader::kMagic && header.header_checksum == checksum(header) &&
         header.raw_size <= kMaxBlockBytes && header.stored_size <= ZSTD_compressBound(kMaxBlockBytes);
}

std::optional<BlockHeader> header_at(int file, uint64_t offset) {
  BlockHeader header;
  if (read_at(file, offset, &header, sizeof header) != sizeof header || !is_valid(header))
    return std::nullopt;
  return header;
}

// The offset of the first valid block header from `offset` on, or `end`.
uint64_t find_header(int file, uint64_t offset, uint64_t end) {
  constexpr size_t kWindow = size_t{64} << 10;
  const std::string_view magic(BlockHeader::kMagic.data(), BlockHeader::kMagic.size());
  std::string window(kWindow + sizeof(BlockHeader), '\0');
  for (; offset < end; offset += kWindow) {
    const std::string_view bytes(window.data(), read_at(file, offset, window.data(), window.size()));
    for (size_t at = bytes.find(magic); at < kWindow && at + sizeof(BlockHeader) <= bytes.size();
         at = bytes.find(magic, at + 1)) {
      BlockHeader header;
      std::memcpy(&header, bytes.data() + at, sizeof header);
      if (is_valid(header)) return std::min(offset + at, end);
    }
  }
  return end;
}

std::string describe_foreign_file(std::string_view start) {
  if (start.starts_with("\x1f\x8b"))
    return " (it is compressed with gzip, and what it holds is no trace either)";
  if (start.starts_with("\177ELF"))
    return " (it is a program; `gputap record -- PROGRAM` makes a trace of it)";
  if (start.starts_with("GPUTAP")) return " any more (its line ends were converted; copy it again as binary)";
  return ", or the JSON, CSV or database of torch.profiler or rocprof";
}

UniqueFd open_for_reading(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe that has no writer would wait for ever.
  UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) throw_errno("cannot open " + path);
  return file;
}

}  // namespace

bool has_trace_header(int file) {
  const FileHeader expected;
  FileHeader header;
  return read_at(file, 0, &header, sizeof header) >= sizeof header.magic && header.magic == expected.magic;
}

TraceFile::TraceFile(const std::string& path) : TraceFile(open_for_reading(path), path) {}

TraceFile::TraceFile(UniqueFd file, std::string name) : file_(std::move(file)), name_(std::move(name)) {
  struct stat status {};
  if (fstat(file_.get(), &status) != 0) throw_errno("cannot read " + name_);
  if (!S_ISREG(status.st_mode))
    throw std::runtime_error(name_ + " is not a regular file; save the trace to one");
  size_ = static_cast<uint64_t>(status.st_size);
  check_file_header();
  find_blocks();
  load_strings();
  mask_secrets();
}

void TraceFile::check_file_header() {
  if (size_ == 0) throw std::runtime_error(name_ + " is empty");
  FileHeader header;
  const size_t size = read_at(file_.get(), 0, &header, sizeof header);
  const bool has_magic = header.magic == FileHeader{}.magic;
  if (has_magic && header.version == ~header.inverted_version) {
    if (header.version <= kFormatVersion) return;
    throw std::runtime_error(name_ + " has format version " + std::to_string(header.version) +
                             ", and this gputap reads up to " + std::to_string(kFormatVersion) +
                             "; use a newer gputap");
  }
  if (!has_magic && !header_at(file_.get(), sizeof header)) {
    throw std::runtime_error(name_ + " is not a gputap trace" +
                             describe_foreign_file({reinterpret_cast<const char*>(&header), size}));
  }
  ++damage_.places;
  damage_.bytes += sizeof header;
}

void TraceFile::find_blocks() {
  uint32_t next_sequence = 0;
  uint64_t offset = sizeof(FileHeader);
  // Where bytes are missing from a block, the next one starts sooner than its header says.
  uint64_t search_from = offset;
  while (offset != size_) {
    std::optional<BlockHeader> header = offset < size_ ? header_at(file_.get(), offset) : std::nullopt;
    const bool in_step = header.has_value();
    if (!in_step) {
      const uint64_t next = find_header(file_.get(), search_from, size_);
      if (next < size_) header = header_at(file_.get(), next);
      if (!header && offset + sizeof(BlockHeader) > size_) break;
      if (next > offset) {
        ++damage_.places;
        damage_.bytes += next - offset;
      }
      if (!header) return;
      offset = next;
    }
    if (header->sequence < next_sequence) {
      throw std::runtime_error(name_ + " holds several traces joined together; pass them as separate files");
    }
    if (header->sequence > next_sequence && in_step) ++damage_.places;
    next_sequence = header->sequence + 1;
    blocks_.push_back({*header, offset});
    search_from = offset + sizeof(BlockHeader);
    offset = search_from + header->stored_size;
  }
  if (offset > size_ && !blocks_.empty()) {
    offset = blocks_.back().offset;
    blocks_.pop_back();
  }
  damage_.cut_bytes = size_ - std::min(offset, size_);
}

bool TraceFile::load(const Block& block, std::vector<std::byte>& payload) const {
  thread_local const std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> decompressor(ZSTD_createDCtx(),
                                                                                     ZSTD_freeDCtx);
  std::vector<std::byte> stored(std::min<uint64_t>(block.header.stored_size, size_ - block.offset));
  read_at(file_.get(), block.offset + sizeof(BlockHeader), stored.data(), stored.size());
  if (checksum(stored) == block.header.payload_checksum) {
    payload.resize(block.header.raw_size);
    const size_t size =
        ZSTD_decompressDCtx(decompressor.get(), payload.data(), payload.size(), stored.data(), stored.size());
    if (size == payload.size()) return true;
  }
  note_damaged(block);
  return false;
}

void TraceFile::note_damaged(const Block& block) const {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (!damaged_offsets_.insert(block.offset).second) return;
  ++damage_.places;
  damage_.bytes += sizeof(BlockHeader) + block.header.stored_size;
  if (block.header.kind == BlockKind::kEvents) damage_.events += block.header.rows;
}

void TraceFile::load_strings() {
  std::vector<std::byte> payload;
  size_t gap_allowance = kMaxMissingTexts;
  for (const Block& block : blocks_) {
    if (block.header.kind != BlockKind::kStrings || !load(block, payload)) continue;
    try {
      add_strings(payload, gap_allowance);
    } catch (const MalformedBlock&) {
      note_damaged(block);
    }
  }
}

void TraceFile::add_strings(std::span<const std::byte> payload, size_t& gap_allowance) {
  ByteReader in(payload);
  const size_t first = in.get<uint32_t>();
  if (first <= text_spans_.size() || first - 1 - text_spans_.size() > gap_allowance) {
    throw MalformedBlock("strings are out of order");
  }
  gap_allowance -= first - 1 - text_spans_.size();
  text_spans_.resize(first - 1);
  while (!in.empty()) {
    const std::string_view text = in.get_text<uint32_t>();
    text_spans_.push_back({texts_.size(), static_cast<uint32_t>(text.size()), true});
    texts_ += text;
  }
}

// Every reader gets its strings here, so none can show what an import or an older recorder left in them.
void TraceFile::mask_secrets() {
  enum class Use : uint8_t { kOther, kCommand, kSecret, kBytes };
  std::vector<Use> uses(text_spans_.size() + 1);
  const auto note = [&](StringId text, Use use) {
    if (text.id < uses.size()) uses[text.id] = use;
  };
  BlockReader().read_all(
      *this, BlockKind::kMetadata,
      Overloaded{[&](const Run& run) { note(run.command, Use::kCommand); },
                 [&](const Process& process) { note(process.command, Use::kCommand); },
                 [&](const Attachment& piece) { note(piece.packed, Use::kBytes); },
                 [&](const Property& property) {
                   if (is_secret_value(secrecy_of_name(text(property.key)), text(property.value)))
                     note(property.value, Use::kSecret);
                 }});
  for (uint32_t id = 1; id < uses.size(); ++id) {
    const std::string_view stored = text({id});
    if (uses[id] == Use::kBytes || stored == kMask) continue;
    const std::optional<std::string> masked = uses[id] == Use::kSecret    ? std::string(kMask)
                                              : uses[id] == Use::kCommand ? masked_command(stored)
                                                                          : masked_text(stored);
    if (!masked) continue;
    text_spans_[id - 1] = {texts_.size(), static_cast<uint32_t>(masked->size()), true};
    texts_ += *masked;
    has_secrets_ = true;
  }
  // A placeholder such as %argv% may have put arguments there.
  name_ = masked_text(name_).value_or(name_);
}

std::string_view TraceFile::text(StringId text) const {
  if (!text) return {};
  if (text.id > text_spans_.size() || !text_spans_[text.id - 1].defined) return kMissingText;
  const TextSpan& span = text_spans_[text.id - 1];
  return std::string_view(texts_).substr(span.offset, span.size);
}

}  // namespace gputap::store

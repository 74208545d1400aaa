#include "store/block_file.h"

#include <unistd.h>
#include <zstd.h>

#include <cstring>

namespace gputap::store {
namespace {

// Higher levels gain little on columns of timing noise, and the recorder must keep up with the program.
constexpr int kCompressionLevel = 1;

}  // namespace

BlockFile::BlockFile(UniqueFd file) : file_(std::move(file)), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  const FileHeader header;
  if (const std::error_code error = write(std::as_bytes(std::span(&header, 1)))) {
    throw std::system_error(error, "cannot write the trace");
  }
}

BlockFile::BlockFile(UniqueFd file, const BlockFile& earlier)
    : file_(std::move(file)),
      compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx),
      size_(earlier.size_),
      next_sequence_(earlier.next_sequence_) {
  lseek(file_.get(), static_cast<off_t>(size_), SEEK_SET);
}

std::error_code BlockFile::append(BlockHeader header, std::span<const std::byte> payload) {
  const size_t bound = ZSTD_compressBound(payload.size());
  if (block_.size() < sizeof header + bound) block_.resize(sizeof header + bound);
  std::byte* stored = block_.data() + sizeof header;
  const size_t stored_size =
      ZSTD_compressCCtx(compressor_.get(), stored, bound, payload.data(), payload.size(), kCompressionLevel);
  if (ZSTD_isError(stored_size) != 0) return std::make_error_code(std::errc::not_enough_memory);

  header.sequence = next_sequence_;
  header.raw_size = static_cast<uint32_t>(payload.size());
  header.stored_size = static_cast<uint32_t>(stored_size);
  header.payload_checksum = checksum({stored, stored_size});
  header.header_checksum = checksum(header);
  std::memcpy(block_.data(), &header, sizeof header);
  const std::error_code error = write({block_.data(), sizeof header + stored_size});
  if (!error) ++next_sequence_;
  return error;
}

std::error_code BlockFile::write(std::span<const std::byte> bytes) {
  for (auto rest = bytes; !rest.empty();) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(file_.get(), rest.data(), rest.size()));
    if (written < 0) {
      const std::error_code error(errno, std::generic_category());
      // Take back a partial block, so that writing can go on when the disk has room again.
      const auto end = static_cast<off_t>(size_);
      if (ftruncate(file_.get(), end) == 0) lseek(file_.get(), end, SEEK_SET);
      return error;
    }
    rest = rest.subspan(static_cast<size_t>(written));
  }
  size_ += bytes.size();
  return {};
}

}  // namespace gputap::store

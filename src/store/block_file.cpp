#include "store/block_file.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <algorithm>
#include <cstring>

namespace gputap::store {
namespace {

// Higher levels gain little on columns of timing noise, and the recorder must keep up with the program.
constexpr int kCompressionLevel = 1;
constexpr uint64_t kMaxAllocatedAhead = uint64_t{1} << 20;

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
  // Strings pile up while the disk is full, and compressing them at every try would hold up the program.
  if (refused_.raw_size != 0 && payload.size() >= refused_.raw_size) {
    if (const std::error_code error = make_room(sizeof header + refused_.stored_size)) return error;
  }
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
  std::error_code error = make_room(sizeof header + stored_size);
  if (!error) error = write({block_.data(), sizeof header + stored_size});
  if (!error) ++next_sequence_;
  refused_ = error ? header : BlockHeader();
  return error;
}

void BlockFile::keep_room(uint64_t bytes) {
  struct stat status {};
  kept_room_ = fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode) ? bytes : 0;
  refused_ = {};
}

std::error_code BlockFile::make_room(uint64_t bytes) {
  if (kept_room_ == 0) return {};
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_FSIZE, &limit);
  const uint64_t needed = size_ + bytes + std::min<uint64_t>(kept_room_, limit.rlim_cur / 2);
  if (needed > limit.rlim_cur) return std::make_error_code(std::errc::file_too_large);
  if (needed <= allocated_) return {};
  const uint64_t ample =
      std::min<uint64_t>(needed + std::min(size_ / 16, kMaxAllocatedAhead), limit.rlim_cur);
  for (const uint64_t end : {ample, needed}) {
    const auto result = TEMP_FAILURE_RETRY(fallocate(
        file_.get(), FALLOC_FL_KEEP_SIZE, static_cast<off_t>(size_), static_cast<off_t>(end - size_)));
    if (result == 0 || (errno != ENOSPC && errno != EDQUOT)) {
      allocated_ = end;
      return {};
    }
  }
  return {errno, std::generic_category()};
}

std::error_code BlockFile::settle() {
  if (std::exchange(allocated_, 0) == 0) return {};
  if (ftruncate(file_.get(), static_cast<off_t>(size_)) != 0) return {errno, std::generic_category()};
  UniqueFd copy = file_.duplicate();
  return copy && close(copy.release()) != 0 ? std::error_code(errno, std::generic_category())
                                            : std::error_code();
}

std::error_code BlockFile::write(std::span<const std::byte> bytes) {
  for (auto rest = bytes; !rest.empty();) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(file_.get(), rest.data(), rest.size()));
    if (written < 0) {
      const std::error_code error(errno, std::generic_category());
      // Take back a partial block, so that writing can go on when the disk has room again.
      const auto end = static_cast<off_t>(size_);
      if (ftruncate(file_.get(), end) == 0) lseek(file_.get(), end, SEEK_SET);
      allocated_ = 0;
      return error;
    }
    rest = rest.subspan(static_cast<size_t>(written));
  }
  size_ += bytes.size();
  return {};
}

}  // namespace gputap::store

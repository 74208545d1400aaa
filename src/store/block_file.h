// Appends compressed, checksummed blocks to a trace file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <system_error>
#include <vector>

#include "base/unique_fd.h"
#include "store/format.h"

struct ZSTD_CCtx_s;

namespace gputap::store {

class BlockFile {
 public:
  // Writes the file header, or throws.
  explicit BlockFile(UniqueFd file);
  // Goes on in `file` where `earlier` stands now, and leaves room for its bytes.
  BlockFile(UniqueFd file, const BlockFile& earlier);

  // Takes the kind, row count and times from `header`. After a failure the file is as it was before.
  std::error_code append(BlockHeader header, std::span<const std::byte> payload);

  // From now on a block is refused unless `bytes` more are sure to fit after it, on the disk, in the quota
  // and under the file size limit. It is not sure on a file system that cannot allocate ahead.
  void keep_room(uint64_t bytes);
  // Gives back the room that was kept, and has a network file system tell the errors that it has put off.
  std::error_code settle();

  uint64_t size() const { return size_; }
  int descriptor() const { return file_.get(); }

 private:
  std::error_code make_room(uint64_t bytes);
  std::error_code write(std::span<const std::byte> bytes);

  UniqueFd file_;
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> compressor_;
  std::vector<std::byte> block_;
  uint64_t size_ = 0;
  uint32_t next_sequence_ = 0;
  uint64_t kept_room_ = 0;
  uint64_t allocated_ = 0;
  // The last block that found no room.
  BlockHeader refused_;
};

}  // namespace gputap::store

#include "trace/scratch_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/system.h"
#include "base/whole_file.h"

namespace gputap::trace {

uint64_t ScratchFile::append(std::span<const std::byte> bytes) {
  if (!file_) file_ = temporary_file();
  const uint64_t offset = size_;
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(file_.get(), bytes.data(), bytes.size()));
    if (count < 0) throw_errno("a trace this large needs a temporary file, and TMPDIR cannot take it");
    bytes = bytes.subspan(static_cast<size_t>(count));
    size_ += static_cast<uint64_t>(count);
  }
  return offset;
}

void ScratchFile::read(uint64_t offset, std::span<std::byte> bytes) const {
  if (TEMP_FAILURE_RETRY(pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset))) !=
      std::ssize(bytes))
    throw_errno("cannot read a temporary file back");
}

void ScratchFile::discard(uint64_t offset, uint64_t size) const {
  fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(size));
}

}  // namespace gputap::trace

#include "import/input_file.h"

#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <utility>

#include "base/system.h"

namespace gputap::formats {
namespace {

// Small enough to be parsed while it is still in the processor's cache.
constexpr size_t kReadBytes = size_t{64} << 10;

}  // namespace

InputFile::InputFile(const std::string& path) : file_(gzopen(path.c_str(), "rbe"), gzclose) {
  if (!file_) throw_errno("cannot be opened");
  file_size_ = std::filesystem::file_size(path);
  refill(3);
  if (window().starts_with("\xef\xbb\xbf")) skip(3);
  if (window().starts_with("\xff\xfe") || window().starts_with("\xfe\xff"))
    throw std::runtime_error("it is UTF-16 text; save it as UTF-8, as with `iconv -f UTF-16 -t UTF-8`");
}

bool InputFile::is_compressed() const { return gzdirect(file_.get()) == 0; }

double InputFile::share_read() const {
  return static_cast<double>(gzoffset(file_.get())) / static_cast<double>(std::max<size_t>(file_size_, 1));
}

void InputFile::refill(size_t bytes) {
  if (begin_ != 0) std::memmove(buffer_.get(), data(), size());
  end_ = size();
  dropped_ += std::exchange(begin_, 0);
  while (end_ < bytes && !is_drained_) {
    // It grows with what the file has, not with what is wanted.
    if (capacity_ <= end_ + kReadBytes) {
      capacity_ = std::min(4 * end_, bytes) + 2 * kReadBytes;
      auto larger = std::make_unique_for_overwrite<char[]>(capacity_);  // NOLINT(modernize-avoid-c-arrays)
      std::copy_n(buffer_.get(), end_, larger.get());
      buffer_ = std::move(larger);
    }
    const size_t count = read_raw(buffer_.get() + end_, kReadBytes);
    is_drained_ = count == 0;
    end_ += count;
  }
  buffer_[end_] = '\0';
}

size_t InputFile::read_raw(char* into, size_t size) {
  const int count = gzread(file_.get(), into, static_cast<unsigned>(size));
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) throw_errno("cannot be read");
  if (status == Z_DATA_ERROR) throw std::runtime_error("its gzip data is damaged");
  is_cut_short_ = is_cut_short_ || status != Z_OK;
  return static_cast<size_t>(std::max(count, 0));
}

}  // namespace gputap::formats

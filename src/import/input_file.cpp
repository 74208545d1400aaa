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

InputFile::InputFile(const std::string& path)
    : file_(gzopen(path.c_str(), "rbe"), gzclose), from_utf16_(nullptr, iconv_close) {
  if (!file_) throw_errno("cannot be opened");
  file_size_ = std::filesystem::file_size(path);
  std::array<char, 3> mark{};
  const std::string_view start(mark.data(), read_raw(mark.data(), mark.size()));
  if (start != "\xef\xbb\xbf") gzrewind(file_.get());
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if (reinterpret_cast<intptr_t>(converter) == -1) throw_errno("UTF-16 cannot be read");
    from_utf16_.reset(converter);
  }
  refill(1);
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
    char* into = buffer_.get() + end_;
    const size_t count = from_utf16_ ? read_utf16(into, kReadBytes) : read_raw(into, kReadBytes);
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

size_t InputFile::read_utf16(char* into, size_t size) {
  const size_t kept = undecoded_.size();
  undecoded_.resize(size / 2);
  undecoded_.resize(kept + read_raw(undecoded_.data() + kept, undecoded_.size() - kept));
  char* from = undecoded_.data();
  size_t left = undecoded_.size();
  size_t room = size;
  if (iconv(from_utf16_.get(), &from, &left, &into, &room) == SIZE_MAX && errno == EILSEQ)
    throw std::runtime_error("it starts as UTF-16 text, and goes on as something else");
  undecoded_.erase(0, undecoded_.size() - left);
  return size - room;
}

}  // namespace gputap::formats

#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

struct gzFile_s;

namespace gputap::formats {

// A window that slides over a file of UTF-8 text, which may be compressed with gzip.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  // Makes the window at least that long, unless the file ends first. A NUL follows it.
  void want(size_t bytes) {
    if (size() < bytes && !is_drained_) refill(bytes);
  }
  char* data() { return buffer_.get() + begin_; }
  size_t size() const { return end_ - begin_; }
  std::string_view window() const { return {buffer_.get() + begin_, size()}; }
  void skip(size_t bytes) { begin_ += bytes; }

  // Nothing follows the window.
  bool is_drained() const { return is_drained_; }
  bool is_compressed() const;
  // The compressed data broke off or is damaged.
  bool is_cut_short() const { return is_cut_short_; }
  // Of the window's start in the text.
  size_t offset() const { return dropped_ + begin_; }
  // From 0 to 1.
  double share_read() const;

 private:
  void refill(size_t bytes);
  size_t read_raw(char* into, size_t size);

  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  size_t file_size_;
  std::unique_ptr<char[]> buffer_;  // NOLINT(modernize-avoid-c-arrays): a vector would fill it
  size_t capacity_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;
  size_t dropped_ = 0;
  bool is_drained_ = false;
  bool is_cut_short_ = false;
};

}  // namespace gputap::formats

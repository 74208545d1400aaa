#include "export/sink.h"

#include <sys/stat.h>
#include <zlib.h>

#include <atomic>

#include "base/system.h"
#include "import/formula_guard.h"
#include "import/json_text.h"

namespace gputap::formats {
namespace {

constexpr size_t kBusyBufferBytes = size_t{2} << 20;
// An export can have files for a thousand ranks.
constexpr int kMaxBusySinks = 6;
std::atomic<int> busy_sinks{0};

}  // namespace

Sink::Sink(UniqueFd file, std::string name) : name_(std::move(name)) {
  struct stat status {};
  is_regular_file_ = fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode);
  file_ = {gzdopen(file.release(), name_.ends_with(".gz") ? "wb1" : "wbT"), gzclose};
  if (!file_) throw_errno("cannot write " + name_);
}

Sink::~Sink() {
  if (!outgoing_.empty()) --busy_sinks;
}

Sink& Sink::operator<<(Cell cell) {
  std::string_view text = cell.text;
  const auto is_special = [](char letter) {
    return letter < ' ' || letter == ',' || letter == ';' || letter == '"';
  };
  const bool is_quoted = cell.is_always_quoted || text.starts_with(' ') || text.ends_with(' ') ||
                         std::ranges::any_of(text, is_special);
  if (is_quoted) *this << '"';
  if (needs_formula_guard(text)) *this << '\'';
  for (size_t quote = 0; (quote = text.find('"')) != std::string_view::npos; text.remove_prefix(quote + 1))
    *this << text.substr(0, quote + 1) << '"';
  *this << text;
  return is_quoted ? *this << '"' : *this;
}

Sink& Sink::operator<<(JsonString string) {
  json_.clear();
  append_json_string(json_, string.text);
  return *this << json_;
}

void Sink::make_room(size_t bytes) {
  // A write to a pipe stays on this thread, where a signal can interrupt it.
  if (is_regular_file_ && outgoing_.empty() && busy_sinks < kMaxBusySinks) {
    ++busy_sinks;
    outgoing_.resize(kBusyBufferBytes);
    buffer_.resize(std::max(buffer_.size(), kBusyBufferBytes));
  } else if (file_) {
    flush();
  }
  if (bytes > buffer_.size() - used_) buffer_.resize(2 * (used_ + bytes));
}

void Sink::flush() {
  const size_t size = std::exchange(used_, 0);
  if (outgoing_.empty()) return write({buffer_.data(), size});
  if (writing_.valid()) writing_.get();
  buffer_.swap(outgoing_);
  writing_ = std::async([this, size] { write({outgoing_.data(), size}); });
}

void Sink::write(std::string_view text) {
  if (!text.empty() && gzfwrite(text.data(), text.size(), 1, file_.get()) != 1)
    throw_errno("cannot write " + name_);
}

void Sink::close() {
  flush();
  if (writing_.valid()) writing_.get();
  if (gzclose(file_.release()) != Z_OK) throw_errno("cannot write " + name_);
}

}  // namespace gputap::formats

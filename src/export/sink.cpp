#include "export/sink.h"

#include <zlib.h>

#include "base/system.h"
#include "import/formula_guard.h"
#include "import/json_text.h"

namespace gputap::formats {

Sink::Sink(UniqueFd file, std::string name)
    : name_(std::move(name)),
      file_(gzdopen(file.release(), name_.ends_with(".gz") ? "wb1" : "wbT"), gzclose) {
  if (!file_) throw_errno("cannot write " + name_);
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

Sink& Sink::write_through(std::string_view text) {
  for (const std::string_view part : {std::string_view(buffer_.data(), std::exchange(used_, 0)), text}) {
    if (!part.empty() && gzfwrite(part.data(), part.size(), 1, file_.get()) != 1)
      throw_errno("cannot write " + name_);
  }
  return *this;
}

void Sink::close() {
  write_through({});
  if (gzclose(file_.release()) != Z_OK) throw_errno("cannot write " + name_);
}

}  // namespace gputap::formats

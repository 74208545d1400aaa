#include "counters/text_file.h"

#include <cstdio>
#include <memory>

#include "base/system.h"
#include "counters/expression.h"

namespace gputap::counters {

std::string read_text_file(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"), std::fclose);
  std::string text;
  for (int c = 0, previous = 0; file != nullptr && (c = std::fgetc(file.get())) != EOF; previous = c) {
    if (c == 0) throw UsageError(path + " is not UTF-8 text; if it is UTF-16, save it again as UTF-8");
    if (text.size() == kMaxFileBytes) throw UsageError(path + " is larger than 8 MiB");
    if (c != '\n' || previous != '\r') text += c == '\r' ? '\n' : static_cast<char>(c);
  }
  if (file == nullptr || std::ferror(file.get()) != 0)
    throw UsageError("cannot read " + path + ": " + error_text());
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

std::string file_and_line(const std::string& path, size_t line) {
  return path + ", line " + std::to_string(line);
}

}  // namespace gputap::counters

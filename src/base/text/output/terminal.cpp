#include "base/text/output/terminal.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>

#include "base/system.h"
#include "base/words.h"

namespace gputap {

std::string printable(std::string_view text) {
  std::string result;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    // U+0080 to U+009F are controls too.
    const bool is_wide_control =
        byte == 0xc2 && at + 1 < text.size() && (static_cast<unsigned char>(text[at + 1]) & 0xe0) == 0x80;
    if (is_wide_control) {
      result += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[++at]));
    } else if (byte == '\n') {
      result += "\\n";
    } else if (byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else {
      result += text[at];
    }
  }
  return result;
}

std::string paragraph(std::string_view label, std::string_view message, size_t width) {
  std::string text;
  const std::string whole = printable(message);
  const size_t room = std::max<size_t>(width, label.size() + 20) - label.size();
  for (std::string_view rest = whole; !rest.empty();) {
    size_t size = rest.size() <= room ? rest.size() : rest.rfind(' ', room);
    if (size == std::string_view::npos) size = std::min(rest.find(' '), rest.size());
    text += fmt::format("{:{}}{}\n", text.empty() ? label : "", label.size(), rest.substr(0, size));
    rest.remove_prefix(std::min(size + 1, rest.size()));
  }
  return text;
}

void tell(std::string_view message) {
  (void)std::fputs(("gputap: " + printable(message) + "\n").c_str(), stderr);
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw_errno("cannot write to standard output");
  }
}

size_t page_width() {
  if (const uint32_t columns = whole_number<uint32_t>(environment_value("COLUMNS")).value_or(0); columns != 0)
    return columns;
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 120;
}

}  // namespace gputap

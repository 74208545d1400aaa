#include "report/text.h"

#include <fmt/core.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <initializer_list>

#include "base/system.h"
#include "schema/job.h"

namespace gputap::cli {
namespace {

std::string scaled(double value, double step, std::initializer_list<std::string_view> units,
                   bool first_is_whole) {
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= step;
  const bool is_whole = value >= 99.95 || (first_is_whole && unit == units.begin());
  return fmt::format("{:.{}f} {}", value, is_whole ? 0 : value >= 9.995 ? 1 : 2, *unit);
}

}  // namespace

std::string duration_text(uint64_t ns) {
  return scaled(static_cast<double>(ns), 1000, {"ns", "us", "ms", "s"}, true);
}

std::string bytes_text(uint64_t bytes) {
  return scaled(static_cast<double>(bytes), 1024, {"B", "KiB", "MiB", "GiB", "TiB"}, true);
}

std::string bandwidth_text(uint64_t bytes, uint64_t ns) {
  if (ns == 0) return "-";
  return scaled(static_cast<double>(bytes) * 1e6 / static_cast<double>(ns), 1000,
                {"kB/s", "MB/s", "GB/s", "TB/s"}, false);
}

std::string quantity_text(double value, std::string_view unit) {
  if (unit == "%" || unit == "percent") return fmt::format("{:.1f}%", value);
  if (unit == "bytes" || unit == "byte") return scaled(value, 1024, {"B", "KiB", "MiB", "GiB", "TiB"}, true);
  if (unit == "ratio") return quantity_text(100 * value, "%");
  if (unit == "celsius") return fmt::format("{:.0f} C", value);
  if (unit == "watts") return scaled(value, 1000, {"W", "kW", "MW"}, false);
  if (unit == "joules") return scaled(value, 1000, {"J", "kJ", "MJ", "GJ", "TJ"}, false);
  if (unit == "hertz") return scaled(value, 1000, {"Hz", "kHz", "MHz", "GHz"}, true);
  if (unit == "per_second") return scaled(value, 1000, {"/s", "k/s", "M/s", "G/s", "T/s", "P/s"}, true);
  if (unit == "bytes/s" || unit == "byte/second" || unit == "bytes_per_second")
    return scaled(value, 1000, {"B/s", "kB/s", "MB/s", "GB/s", "TB/s"}, true);
  if (unit == "FLOP") return scaled(value, 1000, {"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP", "PFLOP"}, true);
  if (unit == "FLOP/s")
    return scaled(value, 1000, {"FLOP/s", "kFLOP/s", "MFLOP/s", "GFLOP/s", "TFLOP/s", "PFLOP/s"}, true);
  return unit == "FLOP/byte" ? fmt::format("{:.3g} {}", value, unit) : fmt::format("{:.10g}", value);
}

std::string percent_text(uint64_t part, uint64_t whole) {
  return whole != 0 ? fmt::format("{:.1f}%", 100.0 * static_cast<double>(part) / static_cast<double>(whole))
                    : "-";
}

std::string_view bar_of(double value, double peak) {
  constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const double share = peak > 0 ? std::clamp(value / peak, 0.0, 1.0) : 0;
  return kBars[static_cast<size_t>(std::lround(share * (kBars.size() - 1)))];
}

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
  if (const Maybe32 columns = first_number_in_environment({"COLUMNS"}); columns && *columns != 0)
    return *columns;
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 120;
}

std::vector<size_t> TextTable::number_widths() const {
  std::vector<size_t> widths(rows_[0].size() - 1);
  for (const auto& row : rows_) {
    for (size_t column = 0; column < widths.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  return widths;
}

size_t TextTable::name_room(size_t width) const {
  constexpr size_t kLeastNameWidth = 16;
  size_t used = 2;
  for (const size_t column : number_widths()) used += 2 + column;
  return std::max(width, used + kLeastNameWidth) - used;
}

size_t TextTable::shared_name_width(size_t width) const {
  constexpr size_t kLeastSharedWidth = 40;
  const size_t room = name_room(width);
  return room >= kLeastSharedWidth ? room : kSentenceNameWidth;
}

std::string TextTable::render(size_t width, ShortNames::Fit fit) const {
  std::vector<std::string> names;
  names.reserve(rows_.size());
  for (const auto& row : rows_) names.push_back(printable(row.back()));
  return render(width, ShortNames(std::move(names), name_room(width), fit));
}

std::string TextTable::render(size_t width, const ShortNames& names) const {
  const std::vector<size_t> widths = number_widths();
  const size_t room = name_room(width);
  std::string text;
  for (const auto& row : rows_) {
    for (size_t column = 0; column < widths.size(); ++column)
      text += fmt::format("  {:>{}}", row[column], widths[column]);
    if (!row.back().empty()) text += "  " + names.of(printable(row.back()), room);
    text += '\n';
  }
  return text;
}

}  // namespace gputap::cli

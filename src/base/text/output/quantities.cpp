#include "base/text/output/quantities.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>

namespace gputap {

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

}  // namespace gputap

#include "cli/rocprof/periods.h"

#include <fmt/core.h>

#include <cmath>
#include <map>

#include "base/text/output/quantities.h"
#include "base/words.h"
#include "counters/expression.h"

namespace gputap::cli {
namespace {

using record::WindowSeries;

// Over 30 years, and far from what would overflow.
constexpr uint64_t kLatestPeriodNs = 1'000'000'000 * kSecond;

class PeriodText {
 public:
  PeriodText(std::string_view text, std::string_view form, size_t least_parts)
      : text_(text), form_(form), parts_(split(text, ":")) {
    if (parts_.size() < least_parts || parts_.size() > 3 ||
        static_cast<size_t>(std::ranges::count(text, ':')) >= parts_.size())
      refuse_form();
  }

  bool has_third() const { return parts_.size() == 3; }

  uint64_t time(size_t at, uint64_t unit_ns) const { return scaled(parts_[at], unit_ns); }

  uint64_t time_with_unit(size_t at) const {
    const std::map<std::string, uint64_t> units{
        {"m", 60 * kSecond}, {"s", kSecond}, {"ms", kMillisecond}, {"us", 1000}};
    const std::string part = lower_case(trimmed(parts_[at]));
    const size_t digits = part.find_last_not_of("msu") + 1;
    const auto unit = units.find(part.substr(digits));
    if (unit == units.end()) refuse_form();
    return scaled(part.substr(0, digits), unit->second);
  }

  uint64_t repeats() const {
    const std::optional<uint64_t> count = whole_number<uint64_t>(trimmed(parts_[2]));
    if (!count) refuse_form();
    return *count;
  }

  WindowSeries checked(WindowSeries series) const {
    if (series.length_ns < record::kShortestWindowNs)
      refuse("has windows of under " + duration_text(record::kShortestWindowNs) + ", which could be missed");
    if (series.every_ns < series.length_ns) refuse("has windows that are longer than its rate");
    if (series.first_ns > kLatestPeriodNs || series.count > kLatestPeriodNs / series.every_ns)
      refuse("lasts too long");
    return series;
  }

  [[noreturn]] void refuse(std::string_view why) const {
    throw counters::UsageError(fmt::format("the period \"{}\" {}", text_, why));
  }

 private:
  [[noreturn]] void refuse_form() const { refuse(fmt::format("is not {}", form_)); }

  uint64_t scaled(std::string_view number, uint64_t unit_ns) const {
    const double ns = whole_number<double>(trimmed(number)).value_or(-1) * static_cast<double>(unit_ns);
    if (!(ns >= 0)) refuse_form();
    if (ns > static_cast<double>(kLatestPeriodNs)) refuse("lasts too long");
    return static_cast<uint64_t>(std::llround(ns));
  }

  std::string_view text_;
  std::string_view form_;
  std::vector<std::string_view> parts_;
};

}  // namespace

WindowSeries parse_v1_period(std::string_view text) {
  const PeriodText period(text, "DELAY:LENGTH:RATE in m, s, ms or us, such as 10s:500ms:1m", 3);
  return period.checked({period.time_with_unit(0), period.time_with_unit(1), period.time_with_unit(2)});
}

WindowSeries parse_v2_period(std::string_view text) {
  const PeriodText period(text, "DELAY:LENGTH or DELAY:LENGTH:RATE in milliseconds, such as 10000:500", 2);
  const bool repeats = period.has_third();
  return period.checked({period.time(0, kMillisecond), period.time(1, kMillisecond),
                         period.time(repeats ? 2 : 1, kMillisecond), repeats ? 0U : 1U});
}

// With 0 repeats it has no end, as AMD's manual says. Some of their releases open one window.
std::vector<WindowSeries> parse_v3_periods(const std::vector<std::string>& texts, std::string_view unit) {
  const std::map<std::string_view, uint64_t> units{{"hour", 3600 * kSecond}, {"min", 60 * kSecond},
                                                   {"sec", kSecond},         {"msec", kMillisecond},
                                                   {"usec", 1000},           {"nsec", 1}};
  std::vector<WindowSeries> all;
  uint64_t begin_ns = 0;
  for (const std::string& list : texts) {
    std::vector<std::string_view> words = split(list, " \t,");
    if (words.empty()) words = {list};
    for (const std::string_view text : words) {
      const PeriodText period(text, "DELAY:LENGTH:REPEATS, such as 10:0.5:3", 3);
      if (!all.empty() && all.back().count == 0) period.refuse("follows one that has no end");
      const uint64_t delay_ns = period.time(0, units.at(unit));
      const uint64_t length_ns = period.time(1, units.at(unit));
      all.push_back(period.checked({begin_ns + delay_ns, length_ns, delay_ns + length_ns, period.repeats()}));
      begin_ns += all.back().count * all.back().every_ns;
    }
  }
  return all;
}

}  // namespace gputap::cli

// The three tools' ways to write when a program is recorded. All throw counters::UsageError.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "record/schedule.h"

namespace gputap::cli {

// DELAY:LENGTH:RATE, each with its unit.
record::WindowSeries parse_v1_period(std::string_view text);
// DELAY:LENGTH in milliseconds, with :RATE where it repeats.
record::WindowSeries parse_v2_period(std::string_view text);
// Each is DELAY:LENGTH:REPEATS and follows the one before. `unit` is one of kV3PeriodUnits.
std::vector<record::WindowSeries> parse_v3_periods(const std::vector<std::string>& texts,
                                                   std::string_view unit);

inline constexpr std::string_view kV3PeriodUnits = "sec, hour, min, msec, usec, nsec";

}  // namespace gputap::cli

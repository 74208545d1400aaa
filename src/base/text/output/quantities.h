// Numbers with their units, for people.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gputap {

// Three significant digits, such as "1.25 ms", "64.0 MiB" and "12.3 GB/s".
std::string duration_text(uint64_t ns);
std::string bytes_text(uint64_t bytes);
std::string bandwidth_text(uint64_t bytes, uint64_t ns);
// By its unit, such as "2.91 TB/s" or "88.0%". A count stays exact.
std::string quantity_text(double value, std::string_view unit);
std::string percent_text(uint64_t part, uint64_t whole);
// One character of a sparkline.
std::string_view bar_of(double value, double peak);

}  // namespace gputap

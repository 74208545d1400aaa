// The names and units of what modules read.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gputap::telemetry {

struct Field {
  enum class Kind : uint8_t { kGauge, kCounter, kText };

  bool is_of_host() const;
  bool comes_from_counters() const;
  // Such as gputap_gpu_power_watts.
  std::string metric() const;

  uint32_t id = 0;
  std::string_view name;
  // A base unit as Prometheus spells it, and what turns a module's value into that.
  std::string_view unit;
  double scale = 1;
  std::string_view description;
  // Without RDC_FI_, and as a column of rdci. Empty for gputap's own.
  std::string_view rdc_name;
  std::string_view rdc_label;
  Kind kind = Kind::kGauge;
  // What tells its values apart, where it has several.
  std::string_view key;
};

std::span<const Field> known_fields();
// Makes one up for an id that only a user's module knows. It lasts for good. One thread only.
const Field& field_of(uint32_t id);

inline constexpr uint32_t kAllFields = UINT32_MAX;

// Names, RDC's names, ids or "all", in any letter case and with commas or blanks between them. Throws
// std::invalid_argument.
std::vector<uint32_t> parse_fields(std::string_view list);

}  // namespace gputap::telemetry

#include <stdexcept>

#include "fuzz/targets.h"
#include "telemetry/modules/amd_metrics_table.h"
#include "telemetry/server.h"

namespace gputap::fuzz {

void telemetry_input(std::string_view input) {
  modules::parse_metrics_table(input);
  try {
    if (telemetry::parse_fields(input).empty()) std::abort();
  } catch (const std::invalid_argument&) {
  }
  try {
    if (telemetry::parse_address(input).host.empty()) std::abort();
  } catch (const std::invalid_argument&) {
  }
}

}  // namespace gputap::fuzz

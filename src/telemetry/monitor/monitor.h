// `gputap monitor`: readings on standard output, round after round.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "telemetry/sampler.h"

namespace gputap::telemetry {

struct MonitorOptions {
  Selection selection;
  std::vector<std::string> module_files;
  uint64_t delay_ms = 1000;
  // 0 has no end.
  uint64_t count = 0;
  bool lists = false;
  bool has_times = false;
  bool is_json = false;
};

// Throws std::invalid_argument for a selection that no module serves.
void monitor(const MonitorOptions& options, const std::filesystem::path& library_folder);

}  // namespace gputap::telemetry

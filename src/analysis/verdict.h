// What bounds a kernel, going by the presets' metrics.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/summary.h"

namespace gputap::analysis {

struct KernelVerdict {
  // For scripts: memory, compute, launch, occupancy, latency or unknown.
  std::string_view bound;
  // One line, with what to try.
  std::string text;
};

// Over all the kernel's counted dispatches.
std::optional<double> metric_of(const Group& kernel, std::string_view name);

// Absent where it has none of those metrics.
std::optional<KernelVerdict> verdict_on(const Group& kernel);

}  // namespace gputap::analysis

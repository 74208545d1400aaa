#include "analysis/verdict.h"

#include <fmt/core.h>

namespace gputap::analysis {
namespace {

// Well-tuned kernels reach 80 to 90% of a peak, and from about here that peak is what they wait for.
constexpr double kBoundPercent = 60;
constexpr double kLowOccupancyPercent = 25;
// Filling and draining a GPU takes a few microseconds.
constexpr uint64_t kShortNs = 10'000;

std::optional<KernelVerdict> on_caches(const Group& kernel) {
  const std::optional<double> hits = metric_of(kernel, "l2_hit_percent");
  if (!hits) return {};
  return KernelVerdict{
      "unknown",
      fmt::format(
          "{:.0f}% of its L2 accesses go on to memory; --counters memory shows whether that bounds it",
          100 - *hits)};
}

}  // namespace

std::optional<double> metric_of(const Group& kernel, std::string_view name) {
  const auto found = kernel.counters.find(name);
  return found != kernel.counters.end() ? std::optional(found->second.overall()) : std::nullopt;
}

std::optional<KernelVerdict> verdict_on(const Group& kernel) {
  const std::optional<double> memory = metric_of(kernel, "dram_percent");
  const std::optional<double> compute = metric_of(kernel, "compute_percent");
  const std::optional<double> occupancy = metric_of(kernel, "occupancy_percent");
  if (memory && *memory >= kBoundPercent && *memory >= compute.value_or(0))
    return KernelVerdict{"memory",
                         fmt::format("memory-bound, at {:.0f}% of the peak bandwidth: move fewer bytes, "
                                     "or fuse it with its neighbours",
                                     *memory)};
  if (compute && *compute >= kBoundPercent)
    return KernelVerdict{
        "compute",
        fmt::format("compute-bound, with its units {:.0f}% busy: do fewer operations, or use a narrower type",
                    *compute)};
  if (!compute) return on_caches(kernel);
  if (kernel.durations.count() != 0 && kernel.durations.mean() < kShortNs)
    return KernelVerdict{
        "launch", "too short to fill the GPU: fuse it with its neighbours, or give each launch more work"};
  if (!memory)
    return KernelVerdict{"unknown",
                         fmt::format("not compute-bound, with its units {:.0f}% busy; --counters memory "
                                     "shows whether memory bounds it",
                                     *compute)};
  if (occupancy && *occupancy < kLowOccupancyPercent) {
    return KernelVerdict{"occupancy",
                         fmt::format("too few waves, {:.0f}% of the slots: launch more workgroups, or "
                                     "use fewer registers and less shared memory",
                                     *occupancy)};
  }
  return KernelVerdict{"latency",
                       fmt::format("waiting, with memory at {:.0f}% and compute at {:.0f}%: look for "
                                   "scattered accesses, atomics and barriers",
                                   *memory, *compute)};
}

}  // namespace gputap::analysis

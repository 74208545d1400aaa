// What can be counted on each of the runtime's GPUs. Any thread.
#pragma once

#include <exception>
#include <span>
#include <string>

#include "counters/catalogue.h"
#include "inject/backends/hsa/devices.h"
#include "inject/core/host.h"
#include "schema/hsa_profiling.h"

namespace gputap::hsa {

// These two throw counters::UsageError. Definitions are read once, and last.
Device gpu_of(hsa_agent_t agent);
const counters::Catalogue& catalogue_of(const Device& gpu);

Outcome<std::span<const MetricInfo>> list_metrics(hsa_agent_t agent);

// Runs `work`, and gives the message of what it threw.
template <class Work>
std::string failure_of(Work&& work) noexcept {
  const inject::SystemCallScope scope;
  // So short that it needs no memory.
  std::string failure = "out of memory";
  try {
    work();
    failure.clear();
  } catch (const std::exception& error) {
    inject::guarded([&] { failure = error.what(); });
  }
  return failure;
}

}  // namespace gputap::hsa

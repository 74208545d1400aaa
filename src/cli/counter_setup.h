// From the counters that the user names to a plan for this machine's GPUs, before the command starts.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/devices.h"
#include "cli/commands.h"

namespace gputap::cli {

// The GPUs that have counters.
class CountingGpus {
 public:
  explicit CountingGpus(std::string program) : program_(std::move(program)) {}

  // The first call probes the machine.
  std::set<std::string> architectures(const counters::Ranges& chosen);
  // After that.
  std::vector<uint32_t> amd_nodes(const counters::Ranges& chosen) const;
  // Null where none of `architectures` is NVIDIA's.
  void* cupti(const std::set<std::string>& architectures) const;

 private:
  std::string program_;
  std::optional<std::vector<analysis::DeviceDescription>> gpus_;
  std::string cupti_path_;
};

// Fills in all that `options` says of counters, inspections and chosen work. Throws counters::UsageError.
void plan_counters(CounterArguments arguments, CountingGpus& gpus, record::RecordOptions& options);

// Such as "the counters need 2 runs of the command". Empty where one pass does.
std::string cost_of(const counters::Plans& plans);

}  // namespace gputap::cli

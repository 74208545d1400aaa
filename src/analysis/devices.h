// Each physical device, over all the processes and files that used it.
#pragma once

#include <string>
#include <vector>

#include "analysis/device_time.h"
#include "analysis/groups.h"

namespace gputap::analysis {

// A device as one back end sees it: a Device record with its strings.
struct DeviceDescription {
  Device record;
  std::string name;
  std::string vendor;
  std::string architecture;
  std::string driver;
  std::string identity;
};

struct DeviceSummary {
  // As seen by the first back end that gave it work.
  DeviceDescription agent;
  std::string host;
  uint64_t operations = 0;
  // Without the pauses.
  uint64_t span_ns = 0;
  uint64_t busy_ns = 0;
  CounterTotals samples;
};

struct DeviceTotals {
  std::vector<DeviceSummary> devices;
  // An NVIDIA GPU is one device, and can be both a CUDA and an OpenCL agent.
  std::vector<DeviceDescription> agents;
};

DeviceTotals device_totals(const model::Model& model, const DeviceTime& time);

}  // namespace gputap::analysis

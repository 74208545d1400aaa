// What the report says of the devices' telemetry.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trace/trace.h"

namespace gputap::analysis {

struct FieldSummary {
  // Of a level, its mean over time. Of an amount, its rate for each second.
  double mean() const;

  std::string unit;
  ValueKind kind{};
  // The time that its values cover.
  uint64_t span_ns = 0;
  // Of an amount its sum, and of a level its integral in seconds.
  double total = 0;
  double greatest = 0;
};

// Of one GPU, or of one host.
struct TelemetrySummary {
  const FieldSummary* find(std::string_view field) const;
  // By the device's own counter, or else by its power.
  const FieldSummary* energy() const;
  std::optional<double> peak(std::string_view field) const;
  std::optional<uint64_t> throttled_ns() const;

  std::string host;
  Maybe32 gpu;
  std::string model;
  std::string identity;
  // The traces have work on it.
  bool is_used = false;
  std::map<std::string, FieldSummary, std::less<>> fields;
};

// Of the GPUs that were used. Where none can be told, of all. Absent unless each of those has its energy.
std::optional<double> job_energy(const std::vector<TelemetrySummary>& all);

// By host, and there the GPUs before the host itself.
std::vector<TelemetrySummary> summarise_telemetry(const trace::Trace& trace);

}  // namespace gputap::analysis

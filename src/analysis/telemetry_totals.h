// What the report says of the devices' telemetry.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "schema/records.h"
#include "store/table_codec.h"
#include "store/trace_file.h"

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

// Modules and back ends spell a GPU's identity a little differently.
bool is_same_gpu(std::string_view identity, std::string_view other);

// Several recorders on one host see the same devices, and the time that they share counts once.
class TelemetryTotals {
 public:
  void add(const Telemetry& sample, const store::TraceFile& file);
  std::vector<TelemetrySummary> finish() const;

 private:
  struct Seen {
    FieldSummary field;
    store::TimeSpan span;
    std::string model;
    Maybe32 gpu;
  };
  // Host, the GPU's identity or number, and field.
  using Place = std::tuple<std::string, std::string, std::string>;

  // Then by file and recorder.
  std::map<Place, std::map<std::pair<const void*, uint32_t>, Seen>> seen_;
};

}  // namespace gputap::analysis

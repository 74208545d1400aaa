// Samples the devices while the command runs, into the trace.
#pragma once

#include "record/output.h"
#include "telemetry/sampler.h"

namespace gputap::record {

struct TelemetryPlan {
  telemetry::Selection selection;
  std::vector<std::string> module_files;
  uint64_t interval_ns = 200 * kMillisecond;
};

class TelemetryRecords {
 public:
  // Starts the modules, before this process becomes a subreaper. Throws std::invalid_argument.
  explicit TelemetryRecords(const TelemetryPlan& plan);

  int descriptor() const { return sampler_.modules().descriptor(); }
  // Just before the command starts, and just after it has ended. Both wait for a round.
  void begin(Output& out);
  void end(Output& out);
  // In between. It never waits.
  void advance(Output& out, bool has_received);

 private:
  struct Earlier {
    uint64_t time_ns = 0;
    double value = 0;
  };

  void add_row(const telemetry::Reading& reading, Earlier before, Output& out);
  void write(const telemetry::Round& round, Output& out);

  std::vector<std::string> notices_;
  telemetry::Sampler sampler_;
  std::string host_ = host_name();
  uint64_t interval_ns_;
  uint64_t next_round_ns_ = 0;
  // When the latest round ended. 0 before the first.
  uint64_t last_round_ns_ = 0;
  // By field and GPU.
  std::map<std::pair<uint32_t, uint32_t>, Earlier> earlier_;
};

}  // namespace gputap::record
